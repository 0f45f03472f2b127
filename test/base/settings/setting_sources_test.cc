// Which source of a setting prevails, which names are near misses, and Open MPI's file format.
#include "base/settings/setting_sources.h"

#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "base/settings/near_misses.h"
#include "base/settings/parameter_files.h"

namespace roceway {
namespace {

GivenValue in_environment(const std::string& name, const std::string& text = "") {
  const bool is_parameter = name.starts_with(kParameterPrefix);
  return {is_parameter ? Precedence::kParameter : Precedence::kVariable, name, text, ""};
}

GivenValue in_file(const std::string& name, const std::string& text = "") {
  return {Precedence::kFile, name, text, "/site.conf"};
}

std::string warning_about(const GivenValue& given) {
  const std::vector<NearMiss> misses = find_near_misses({given});
  return misses.empty() ? "" : misses.front().warning;
}

TEST(SettingSources, EachPrevailsOverThoseBelowItWhereverItStands) {
  const GivenValues rising{in_file("pml_roceway_rc_peers", "1"),
                           in_environment("ROCEWAY_RC_PEERS", "2"),
                           in_environment("OMPI_MCA_ompi_pml_roceway_rc_peers", "3"),
                           {Precedence::kOverride, "pml_roceway_rc_peers", "4", "/override.conf"}};
  for (unsigned count = 1; count <= rising.size(); ++count) {
    const GivenValues given(rising.begin(), rising.begin() + count);
    EXPECT_EQ(resolve_settings(given).settings.rc_peers, count);
    EXPECT_EQ(resolve_settings({given.rbegin(), given.rend()}).settings.rc_peers, count);
  }
}

TEST(SettingSources, AnEmptyVariableIsNotSetAndAnEmptyParameterMeansTheDefault) {
  const GivenValue site = in_file("pml_roceway_offload", "off");
  EXPECT_FALSE(resolve_settings({site, in_environment("ROCEWAY_OFFLOAD", " ")}).settings.offload);
  EXPECT_TRUE(
      resolve_settings({site, in_environment("OMPI_MCA_pml_roceway_offload")}).settings.offload);
}

TEST(SettingSources, ABadValueInAFileIsNamedWithItsFileUnlessAnotherPrevails) {
  const GivenValue site = in_file("pml_roceway_offload", "off # It is slow.");
  EXPECT_EQ(resolve_settings({site}).problem,
            R"(in "/site.conf", pml_roceway_offload="off # It is slow." is not allowed; allowed: )"
            "on or off. In that file a comment needs a line of its own");
  EXPECT_EQ(resolve_settings({site, in_environment("ROCEWAY_OFFLOAD", "on")}).problem, "");
}

TEST(NearMisses, OtherPeoplesVariablesAndTheRightNamesGetNoWarning) {
  for (const char* end : {"ROOT", "HOME", "DIR", "VERSION", "PREFIX", "PATH", "BIN", "LIB", "LIBS",
                          "INC", "INCLUDE", "LIBDIR", "HOSTS", "MODULE_EARLIER", "", "RAILS"}) {
    EXPECT_EQ(warning_about(in_environment(std::string{"ROCEWAY_"} + end)), "");
  }
  for (const char* name : {"ROCEWAY", "EBROOTROCEWAY", "MY_ROCEWAY_PORTS", kWarnedVariable,
                           "OMPI_MCA_ompi_pml_roceway_nic", "OMPI_MCA_pml_ucx_rails"}) {
    EXPECT_EQ(warning_about(in_environment(name)), "");
  }
}

TEST(NearMisses, AVariableGetsTheLikelyName) {
  for (const auto& [typed, meant] :
       {std::pair{"ROCEWAY_EAGER_LIMT", "ROCEWAY_EAGER_LIMIT"},
        std::pair{"ROCEWAY_RIALS", "ROCEWAY_RAILS"}, std::pair{"ROCEWAY_NICS", "ROCEWAY_NIC"},
        std::pair{"ROCEWAY_NIC_LIMIT", "ROCEWAY_NIC_LIMITS"},
        std::pair{"ROCEWAY_TIMEOUT", "ROCEWAY_PEER_TIMEOUT"},
        std::pair{"ROCEWAY_UDP_PORTS", "ROCEWAY_PORTS"},
        std::pair{"roceway_ports", "ROCEWAY_PORTS"}, std::pair{"ROCWAY_PORTS", "ROCEWAY_PORTS"},
        std::pair{"PML_ROCEWAY_PORTS", "ROCEWAY_PORTS"},
        std::pair{"OMPI_MCA_roceway_ports", "OMPI_MCA_pml_roceway_ports"},
        std::pair{"OMPI_MCA_pml_roceway_log-level", "OMPI_MCA_pml_roceway_log_level"}}) {
    EXPECT_EQ(warning_about(in_environment(typed)),
              std::string{"the variable \""} + typed +
                  "\" names no setting and is ignored; the likely name is " + meant);
  }
}

TEST(NearMisses, AnEntryOfAFileGetsItsFileAndTheNameThatWorksThere) {
  for (const char* typed : {"pml_roceway_rail", "ROCEWAY_RAILS", "OMPI_MCA_pml_roceway_rails"}) {
    EXPECT_EQ(warning_about(in_file(typed)),
              '"' + std::string{typed} + R"(" in "/site.conf" names no setting and is ignored; )" +
                  "the likely name is pml_roceway_rails");
  }
  EXPECT_TRUE(warning_about(in_file("pml_roceway_colour")).ends_with("--settings` lists all"));
}

TEST(NearMisses, AnEntryKeepsItsNameWhenALauncherMakesAVariableOfIt) {
  EXPECT_EQ(find_near_misses({in_environment("OMPI_MCA_pml_roceway_rail")}).at(0).name,
            find_near_misses({in_file("pml_roceway_rail")}).at(0).name);
}

TEST(ParameterFiles, HoldAssignmentsAndOptionsAmongThreeKindsOfComment) {
  EXPECT_EQ(parse_parameter_file("# a = 0\n// b = 0\n/* c = 0\nd = 0 */ e=1\n\t f \t=  2, 3 \n"
                                 "g =\n-mca h 4 --mca i '5 6' -x J=7 -x K\nl = 8 # 9\nm = 10"),
            (std::vector<FileEntry>{{"e", "1"},
                                    {"f", "2, 3"},
                                    {"g", ""},
                                    {"h", "4"},
                                    {"i", "5 6"},
                                    {"l", "8 # 9"},
                                    {"m", "10"}}));
}

TEST(ParameterFiles, LoseOnlyTheLinesThatOpenMpiCannotRead) {
  EXPECT_EQ(parse_parameter_file("\ufeffa = 1\r\n\r\nexport b=2\nc: 3\n--mca d\n= e=4\nf = 5\n/*"),
            (std::vector<FileEntry>{{"a", "1\r"}, {"f", "5"}}));
}

}  // namespace
}  // namespace roceway
