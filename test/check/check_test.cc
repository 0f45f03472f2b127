// The check's schedule, its codecs, and findings that need more hosts than a test can start.
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "check/archive.h"
#include "check/endpoint.h"
#include "check/probe/probe.h"
#include "check/schedule.h"
#include "cli/check/report.h"

namespace roceway::check {
namespace {

RailInfo rail_at(const std::string& address, const char* interface = "e0") {
  RailInfo rail{.interface = interface, .address = *IpAddress::parse(address), .prefix = 24};
  rail.mtu = 9000;
  rail.megabits = 25'000;
  return rail;
}

// Every path has 2 GB/s and 5 µs.
Fabric healthy(std::uint32_t hosts) {
  Fabric fabric;
  fabric.heard.resize(hosts);
  fabric.turns = choose_turns(hosts, UINT32_MAX);
  for (std::uint32_t from = 0; from < hosts; ++from) {
    HostInfo& host = fabric.hosts.emplace_back();
    host.name = 'n' + std::to_string(from);
    host.rails = {rail_at("10.1.0." + std::to_string(from + 1))};
    for (std::uint32_t to = 0; to < hosts; ++to) {
      if (to == from) continue;
      fabric.heard[to].push_back(host.rails[0].address);
      fabric.measurements.push_back(
          {{from, to}, true, true, true, 9000, 26, 26, 4096, 0, "", 5e-6, 5e-6, 2e9});
    }
  }
  return fabric;
}

std::string verdict(const Fabric& fabric, const Thresholds& thresholds = {}) {
  std::string text;
  for (const Finding& finding : diagnose(fabric, thresholds)) {
    text += (finding.is_fault ? "fault " : "warning ") + finding.kind;
    for (const std::string& host : finding.hosts) text += ' ' + host;
    text += ';';
  }
  return text;
}

bool touches(const Measurement& one, std::uint32_t host) {
  return one.path.from == host || one.path.to == host;
}

TEST(CheckSchedule, MeasuresEveryPairOnceEachWayWithNoHostInTwoAtOnce) {
  for (std::uint32_t hosts = 0; hosts <= 65; ++hosts) {
    SCOPED_TRACE(hosts);
    ASSERT_LE(rounds_for(hosts), hosts);
    std::set<std::pair<std::uint32_t, std::uint32_t>> pairs;
    for (std::uint32_t turn = 0; turn < 2 * rounds_for(hosts); ++turn) {
      std::set<std::uint32_t> busy;
      for (std::uint32_t host = 0; host < hosts; ++host) {
        const auto target = target_in(turn, host, hosts);
        if (!target) continue;
        ASSERT_TRUE(*target < hosts && busy.insert(host).second && busy.insert(*target).second);
        ASSERT_TRUE(pairs.emplace(host, *target).second);
      }
    }
    ASSERT_EQ(pairs.size(), hosts * (hosts - 1));
  }
}

// Two rails, on which a path takes 0.4 s if it works. One host has a dead link, one a lossy one,
// and one a slow one.
class LargeCluster {
 public:
  explicit LargeCluster(std::uint32_t hosts) {
    fabric.heard.resize(hosts);
    for (std::uint32_t i = 0; i < hosts; ++i) {
      HostInfo& host = fabric.hosts.emplace_back();
      host.name = 'n' + std::to_string(i);
      for (const std::string subnet : {"10.1.", "10.2."}) {
        host.rails.push_back(
            rail_at(subnet + std::to_string(i / 200) + '.' + std::to_string(1 + i % 200)));
        host.rails.back().prefix = 16;
      }
    }
  }

  void follow(const Plan& plan) {
    const auto hosts = static_cast<std::uint32_t>(fabric.hosts.size());
    for (const std::uint32_t turn : plan.turns) {
      Duration longest{};
      for (std::uint32_t from = 0; from < hosts; ++from) {
        if (const auto to = target_in(turn, from, hosts))
          longest = std::max(longest, meet(plan, from, *to));
      }
      time += longest;
    }
  }

  Fabric fabric;
  Duration time{};

 private:
  Duration meet(const Plan& plan, std::uint32_t from, std::uint32_t to) {
    Duration taken{};
    for (const Path& path : paths_between(fabric.hosts, from, to, {})) {
      const bool again = std::ranges::count(plan.only, path) != 0;
      if (!again && !plan.only.empty()) continue;
      Measurement one{path, true, true, true, 9000, 26, 26, 4096, 0, "", 5e-6, 5e-6, 2e9};
      if (touches(one, 17) && path.to_rail == 1) one.udp = one.tcp = one.neighbour = false;
      if (touches(one, 500) && path.to_rail == 0) one.lost = 100;
      if (touches(one, 999) && path.to_rail == 0) one.bandwidth = 1e8;
      taken += !one.udp ? kPeerTimeout : (again ? 4 : 1) * 400ms;
      if (again) {
        add_second_pass(fabric, one);
      } else {
        fabric.measurements.push_back(one);
      }
    }
    return taken;
  }
};

TEST(CheckSchedule, NamesTheBadHostsAmongAThousandInAMinute) {
  LargeCluster cluster{1000};
  Fabric& fabric = cluster.fabric;
  fabric.turns = choose_turns(1000, std::nullopt);
  cluster.follow({.turns = fabric.turns, .only = {}});
  cluster.follow(plan_for(fabric, suspects(fabric, {})));
  EXPECT_EQ(verdict(fabric), "fault loss n500;fault slow n999;fault unreachable n17;");
  RecordProperty("seconds", std::to_string(cluster.time / 1s));
  EXPECT_LE(cluster.time, 1min);
  EXPECT_LT(cli::check_as_page({fabric, 6, diagnose(fabric, {}), {}}).size(), 10'000U);
}

// Or a fabric that has fallen into two parts could pass.
TEST(CheckSchedule, ASampleLinksAllHosts) {
  for (std::uint32_t hosts = 2; hosts <= 300; ++hosts) {
    const std::vector<std::uint32_t> turns = choose_turns(hosts, std::nullopt);
    std::vector<std::uint32_t> reached{0};
    std::vector<bool> seen(hosts);
    seen[0] = true;
    for (std::size_t i = 0; i < reached.size(); ++i) {
      for (const std::uint32_t turn : turns) {
        const std::uint32_t next = target_in(turn, reached[i], hosts).value_or(0);
        if (!seen[next]) reached.push_back(next);
        seen[next] = true;
      }
    }
    ASSERT_EQ(reached.size(), hosts);
  }
}

TEST(CheckSchedule, PairsRailsBySubnetThenByRouteAndSkipsContainerBridges) {
  std::vector<HostInfo> hosts(2);
  hosts[0].rails = {rail_at("10.1.0.1"), rail_at("10.1.0.11"), rail_at("172.17.0.1")};
  hosts[1].rails = {rail_at("172.17.0.1"), rail_at("10.1.0.2"), rail_at("10.1.0.12"),
                    rail_at("10.2.0.2"), rail_at("10.3.0.2")};
  const Routes routes = [](std::size_t rail, const IpAddress& remote) {
    return rail == 1 && remote.text() != "10.3.0.2";
  };
  const std::vector<Path> expected{{0, 1, 0, 1, false}, {0, 1, 1, 2, false}, {0, 1, 1, 3, true}};
  EXPECT_TRUE(paths_between(hosts, 0, 1, routes) == expected);
}

TEST(CheckSchedule, PairsRailsInOrderWhereEachHasARoute) {
  std::vector<HostInfo> hosts(2);
  hosts[0].rails = {rail_at("10.1.0.1"), rail_at("10.2.0.1")};
  hosts[1].rails = {rail_at("10.3.0.2"), rail_at("10.4.0.2")};
  const std::vector<Path> expected{{0, 1, 0, 0, true}, {0, 1, 1, 1, true}};
  EXPECT_TRUE(paths_between(hosts, 0, 1, [](std::size_t, const IpAddress&) { return true; }) ==
              expected);
}

TEST(CheckCodec, RefusesAnotherVersionByNameAndEveryTruncation) {
  std::vector<std::byte> bytes = save(healthy(2).hosts[1]);
  EXPECT_EQ(load<HostInfo>(bytes, "n1").rails.at(0).address.text(), "10.1.0.2");
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THROW(static_cast<void>(load<HostInfo>(Bytes{bytes}.first(size), "n1")), Error);
  }
  bytes[0] = std::byte{9};
  try {
    static_cast<void>(load<HostInfo>(bytes, "n1"));
    ADD_FAILURE();
  } catch (const Error& error) {
    EXPECT_TRUE(std::string{error.what()}.starts_with("n1 runs version 9 of the check"));
  }
}

TEST(CheckCodec, KeepsResultsAndNamesThatAreNotUtf8) {
  HostResults sent{healthy(2).measurements, {*IpAddress::parse("fd00::1")}};
  sent.measurements[1].flows.working_routers = {"\xff"};
  const auto got = load<HostResults>(save(sent), "n1");
  EXPECT_TRUE(got.heard == sent.heard);
  EXPECT_TRUE(got.measurements.at(1).path == sent.measurements[1].path);
  EXPECT_EQ(got.measurements[1].latency, 5e-6);
  EXPECT_EQ(got.measurements[1].bandwidth, 2e9);
  EXPECT_EQ(got.measurements[1].flows.working_routers.at(0), "\xff");
}

std::string refusal_of_plan(const std::vector<std::uint8_t>& cbor) {
  std::vector<std::byte> bytes = save(Plan{});
  bytes.resize(sizeof kCheckVersion);
  for (const std::uint8_t byte : cbor) bytes.push_back(std::byte{byte});
  try {
    static_cast<void>(load<Plan>(bytes, "n1"));
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

TEST(CheckCodec, RefusesWrongTypesRangesAndDepthsAsDamage) {
  const std::string damaged = "what n1 published through PMIx is damaged";
  EXPECT_EQ(refusal_of_plan({0x83, 2, 0x80, 0x80}), "");
  EXPECT_EQ(refusal_of_plan({0x83, 2, 0x80, 0x80, 0}), damaged) << "a byte too many";
  EXPECT_EQ(refusal_of_plan({0x82, 2, 0x80}), damaged) << "a field too few";
  EXPECT_EQ(refusal_of_plan({0x83, 0xf5, 0x80, 0x80}), damaged) << "true for a number";
  EXPECT_EQ(refusal_of_plan({0x83, 2, 7, 0x80}), damaged) << "a number for a list";
  EXPECT_EQ(refusal_of_plan({0x83, 0x1b, 0, 0, 0, 1, 0, 0, 0, 0, 0x80, 0x80}), damaged) << "2^32";
  for (const std::uint8_t opening : {0x81, 0x9f, 0x5f, 0x7f}) {
    EXPECT_EQ(refusal_of_plan(std::vector<std::uint8_t>(1'000'000, opening)), damaged);
  }
}

TEST(CheckCodec, AProbeWithDamagedPaddingCountsAsLost) {
  std::vector<std::byte> datagram(1000);
  Probe{.token = 7, .number = 5}.encode(datagram);
  EXPECT_EQ(Probe::decode(datagram).value().number, 5U);
  EXPECT_TRUE(Probe::decode(Bytes{datagram}.first(Probe::kSize)));
  datagram[900] ^= std::byte{1};
  EXPECT_FALSE(Probe::decode(datagram));
}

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
  // Nor does the speed of those that were measured alone make the others slow.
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
