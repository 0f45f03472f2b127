// What the check concludes from its measurements, and how it prints that.
#include <gtest/gtest.h>

#include "cli/check/report.h"
#include "test/check/fabrics.h"

namespace roceway::check {
namespace {

TEST(CheckFindings, NamesEachBadHostOfManyOnce) {
  Fabric fabric = healthy(40);
  EXPECT_EQ(verdict(fabric), "");
  for (Measurement& one : fabric.measurements) {
    if (touches(one, 7) || touches(one, 30)) one.lost = 40;
    if (touches(one, 12)) one.bandwidth = 4e8;
    if (one.path.to == 20) one.least_latency = 2e-3;
  }
  EXPECT_EQ(verdict(fabric), "fault loss n7;fault loss n30;fault slow n12;fault slow n20;");
}

TEST(CheckFindings, ALinkIsSlowAgainstItsSpeedWhereAllAre) {
  Fabric fabric = healthy(3);
  for (Measurement& one : fabric.measurements) one.bandwidth = 3e8;
  EXPECT_EQ(verdict(fabric), "");
  EXPECT_EQ(verdict(fabric, {5e8}), "fault slow n0 n1 n2;");
  for (HostInfo& host : fabric.hosts) host.rails[0].nic_is_hardware = true;
  EXPECT_EQ(verdict(fabric), "fault slow n0 n1 n2;");
}

TEST(CheckFindings, ARailThatOneOfTwoHostsHasLostIsNamed) {
  Fabric fabric = healthy(2);
  fabric.hosts[0].rails.push_back(rail_at("10.2.0.1", "e1"));
  fabric.hosts[1].links_down = {"e1"};
  EXPECT_EQ(verdict(fabric), "warning link_down n1;");
  fabric.hosts[0].rails.back().doubtful = true;
  EXPECT_EQ(verdict(fabric), "");
}

TEST(CheckFindings, ProbesThatStopAreNotTakenForBlockedRoce) {
  Fabric fabric = healthy(2);
  fabric.measurements[0].probes = 0;
  fabric.measurements[0].failure = "it stopped answering during the check";
  EXPECT_EQ(verdict(fabric), "fault unreachable n0 n1;");
}

TEST(CheckFindings, ASecondLookClearsAPassingDisturbance) {
  Fabric fabric = healthy(4);
  const Measurement good = fabric.measurements[3];
  fabric.measurements[3].bandwidth = 1e8;
  fabric.measurements[3].lost = 1;
  EXPECT_TRUE(suspects(fabric, {}) == std::vector{good.path});
  add_second_pass(fabric, good);
  EXPECT_EQ(verdict(fabric), "");
  // The higher speed of paths that were measured alone does not make the others slow.
  for (Measurement alone :
       std::vector(fabric.measurements.begin(), fabric.measurements.begin() + 6)) {
    alone.bandwidth *= 5;
    add_second_pass(fabric, alone);
  }
  EXPECT_EQ(verdict(fabric), "");
}

TEST(CheckFindings, APathThatFailsInEitherLookComesAndGoes) {
  for (const bool fails_first : {true, false}) {
    Fabric fabric = healthy(2);
    Measurement second = fabric.measurements[0];
    (fails_first ? fabric.measurements[0] : second).failure = "no acknowledgement came";
    add_second_pass(fabric, second);
    EXPECT_EQ(verdict(fabric), "fault flapping n0 n1;") << fails_first;
  }
}

TEST(CheckFindings, AFewLossesAreAWarningAndHideNoFault) {
  Fabric fabric = healthy(2);
  fabric.measurements[0].lost = 8;
  EXPECT_EQ(verdict(fabric), "warning loss n0 n1;");
  fabric.measurements[0].failure = "no acknowledgement came";
  EXPECT_EQ(verdict(fabric), "fault roce n0 n1;warning loss n0 n1;");
  for (HostInfo& host : fabric.hosts) host.rails[0].nic = 1;
  EXPECT_EQ(verdict(fabric), "fault loss n0 n1;");
}

TEST(CheckFindings, ARewrittenDscpIsAFaultOnlyIfRocewayUsesIt) {
  Fabric fabric = healthy(2);
  fabric.measurements[0].dscp_arrived = 0;
  EXPECT_EQ(verdict(fabric), "warning dscp n0 n1;");
  fabric.hosts[0].dscp = 26;
  EXPECT_EQ(verdict(fabric), "fault dscp n0 n1;");
  fabric.hosts[0].dscp_is_a_guess = true;
  EXPECT_EQ(verdict(fabric), "warning dscp n0 n1;");
}

TEST(CheckFindings, HostsThatPauseAlikeMustAlsoMapAlike) {
  Fabric fabric = healthy(3);
  fabric.hosts[0].rails[0].priority = fabric.hosts[1].rails[0].priority = 3;
  EXPECT_EQ(verdict(fabric), "");
  for (HostInfo& host : fabric.hosts) host.rails[0].pfc = 1 << 3;
  EXPECT_EQ(verdict(fabric), "fault pfc n2;");
}

TEST(CheckFindings, APrivateNetworkIsNoFaultWhileAnotherPathWorks) {
  Fabric fabric = healthy(2);
  fabric.hosts[1].rails.push_back(rail_at("172.18.0.1", "bridge"));
  Measurement silent;
  silent.path = {0, 1, 0, 1, true};
  fabric.measurements.push_back(silent);
  EXPECT_EQ(verdict(fabric), "");
}

TEST(CheckFindings, ASilentPathIsNeverPassedOver) {
  for (unsigned bits = 0; bits < 32; ++bits) {
    SCOPED_TRACE(bits);
    Fabric fabric = healthy(2);
    fabric.measurements[0].udp = false;
    fabric.measurements[0].tcp = (bits & 1) != 0;
    fabric.measurements[0].neighbour = (bits & 2) != 0;
    fabric.measurements[1].udp = (bits & 4) != 0;
    if ((bits & 8) != 0) fabric.heard[1].clear();
    if ((bits & 16) != 0 && !fabric.measurements[1].udp) fabric.heard[0].clear();
    EXPECT_TRUE(verdict(fabric).starts_with("fault"));
  }
}

TEST(CheckReport, NamesStayText) {
  Report report;
  report.fabric = healthy(2);
  report.fabric.hosts[0].name = "</td><script>\"\x1b[2J\xff";
  report.fabric.measurements[0].lost = 100;
  report.findings = diagnose(report.fabric, {});
  const std::string page = cli::check_as_page(report);
  EXPECT_EQ(page.find("<script"), std::string::npos);
  EXPECT_NE(page.find("&#60;/td&#62;&#60;script&#62;&#34;?[2J?"), std::string::npos);
  EXPECT_EQ(cli::check_as_text(report).find_first_of("\x1b\xff"), std::string::npos);
  EXPECT_NE(cli::check_as_json(report).find(R"(<script>\"\u001b[2J)"), std::string::npos);
}

}  // namespace
}  // namespace roceway::check
