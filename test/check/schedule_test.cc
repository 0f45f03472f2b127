// Which hosts and rails the check pairs, and how long that takes.
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "check/endpoint.h"
#include "cli/check/report.h"
#include "test/check/fabrics.h"

namespace roceway::check {
namespace {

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

// If a sample did not link all hosts, a fabric that has fallen into two parts could pass.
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

}  // namespace
}  // namespace roceway::check
