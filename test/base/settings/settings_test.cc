#include "base/settings/settings.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <utility>

#include "base/error.h"

namespace roceway {
namespace {

// The settings of a process whose whole environment is `variables`.
Settings settings_from(std::vector<std::string> variables) {
  std::vector<char*> entries;
  entries.reserve(variables.size() + 1);
  for (std::string& variable : variables) entries.push_back(variable.data());
  entries.push_back(nullptr);
  struct Restore {
    char** saved;
    ~Restore() { environ = saved; }
  } const restore{std::exchange(environ, entries.data())};
  return Settings::from_environment();
}

// Empty if `variable` is accepted.
std::string refusal_of(const std::string& variable) {
  try {
    settings_from({variable});
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

TEST(Settings, DefaultsHoldWithoutVariables) {
  const Settings settings = settings_from({"PATH=/bin", "MY_ROCEWAY_PORTS=1", "roceway_root=/"});
  EXPECT_TRUE(settings.rails.empty());
  EXPECT_EQ(settings.ports, (PortRange{24791, 25814}));
  EXPECT_EQ(settings.socket_buffer, 4U << 20);
  EXPECT_EQ(settings.peer_timeout, 20s);
  EXPECT_EQ(settings.eager_limit, std::nullopt);
  EXPECT_EQ(settings.eager_memory, 48U << 20);
  EXPECT_EQ(settings.read_budget, 4U << 20);
  EXPECT_TRUE(settings.offload && settings.batching && settings.single_copy);
  EXPECT_EQ(settings.log_level, LogLevel::kWarning);
}

TEST(Settings, EachVariableSetsItsOwnField) {
  const Settings settings = settings_from(
      {"ROCEWAY_RAILS='e0 e1'", "ROCEWAY_PORTS=5000", "ROCEWAY_SOCKET_BUFFER=212992\r",
       "ROCEWAY_PEER_TIMEOUT= 2 min", "ROCEWAY_EAGER_LIMIT=0", "ROCEWAY_EAGER_MEMORY=16g",
       "ROCEWAY_READ_BUDGET=\"1.5 MB\"", "ROCEWAY_LOG_LEVEL=INFO"});
  EXPECT_EQ(settings.rails, (std::vector<std::string>{"e0", "e1"}));
  EXPECT_EQ(settings.ports, (PortRange{5000, 5000}));
  EXPECT_EQ(settings.socket_buffer, 212992U);
  EXPECT_EQ(settings.peer_timeout, 120s);
  EXPECT_EQ(settings.eager_limit, 0U);
  EXPECT_EQ(settings.eager_memory, std::size_t{16} << 30);
  EXPECT_EQ(settings.read_budget, 3U << 19);
  EXPECT_EQ(settings.log_level, LogLevel::kInfo);
  EXPECT_FALSE(settings_from({"ROCEWAY_OFFLOAD=off"}).offload);
  EXPECT_FALSE(settings_from({"ROCEWAY_BATCHING=0"}).batching);
  EXPECT_FALSE(settings_from({"ROCEWAY_SINGLE_COPY=No"}).single_copy);
}

TEST(Settings, RangesIncludeTheirEndsAndNothingBeyond) {
  struct Case {
    std::string name;
    const char* inside;
    const char* outside;
  };
  for (const auto& [name, inside, outside] : {
           Case{"ROCEWAY_PORTS=", "1024-65535", "1023-2000"},
           Case{"ROCEWAY_SOCKET_BUFFER=", "64KiB", "65535"},
           Case{"ROCEWAY_SOCKET_BUFFER=", "256MiB", "268435457"},
           Case{"ROCEWAY_PEER_TIMEOUT=", "2s", "1999ms"},
           Case{"ROCEWAY_PEER_TIMEOUT=", "24h", "86401"},
           Case{"ROCEWAY_EAGER_LIMIT=", "1MiB", "1048577"},
           Case{"ROCEWAY_EAGER_MEMORY=", "64KiB", "65535"},
           Case{"ROCEWAY_EAGER_MEMORY=", "16GiB", "17179869185"},
           Case{"ROCEWAY_READ_BUDGET=", "64KiB", "65535"},
           Case{"ROCEWAY_READ_BUDGET=", "1GiB", "1073741825"},
       }) {
    EXPECT_EQ(refusal_of(name + inside), "");
    EXPECT_NE(refusal_of(name + outside), "") << name << outside;
  }
}

TEST(Settings, TheEagerLimitCanBeSetBackToAuto) {
  Settings settings;
  const Setting& setting =
      *std::ranges::find(setting_table(), "ROCEWAY_EAGER_LIMIT", variable_name);
  apply_setting(settings, setting, setting.name, "96 KiB");
  EXPECT_EQ(settings.eager_limit, 96U << 10);
  apply_setting(settings, setting, setting.name, " Auto ");
  EXPECT_EQ(settings.eager_limit, std::nullopt);
}

TEST(Settings, ARefusalGivesNameValueAndWhatIsAllowed) {
  EXPECT_EQ(
      refusal_of("ROCEWAY_EAGER_LIMIT=1\x1bM"),
      R"(ROCEWAY_EAGER_LIMIT="1\x1bM" is not allowed; allowed: auto, or a size from 0 to 1MiB)");
}

TEST(Settings, ARefusedValueChangesNothingAndAnEmptyOneRestoresTheDefault) {
  const Setting& rails = setting_table().front();
  Settings settings;
  apply_setting(settings, rails, "pml_roceway_rails", "e0");
  EXPECT_THROW(apply_setting(settings, rails, "pml_roceway_rails", "e1,all"), Error);
  EXPECT_EQ(settings.rails, std::vector<std::string>{"e0"});
  apply_setting(settings, rails, "pml_roceway_rails", " '' ");
  EXPECT_TRUE(settings.rails.empty());
}

TEST(Settings, AVariableThatNamesNoSettingStopsNothing) {
  EXPECT_EQ(refusal_of("ROCEWAY_ROOT=/opt/roceway"), "");
  EXPECT_TRUE(settings_from({"ROCEWAY_OFFLOADS=off"}).offload);
}

TEST(Settings, AParameterBeatsItsVariableAndItsLongNameBeatsItsShortOne) {
  std::vector<std::string> variables{"ROCEWAY_RC_PEERS=1", "OMPI_MCA_pml_roceway_rc_peers=2"};
  EXPECT_EQ(settings_from(variables).rc_peers, 2U);
  variables.emplace_back("OMPI_MCA_ompi_pml_roceway_rc_peers=3");
  EXPECT_EQ(settings_from(variables).rc_peers, 3U);
}

}  // namespace
}  // namespace roceway
