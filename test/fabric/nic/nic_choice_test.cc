// From a host's GID tables and its topology to the route that it takes to a peer.
#include "fabric/nic/nic_choice.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "base/owned.h"
#include "endpoint/path/routes.h"
#include "fabric/nic/nic_distance.h"
#include "fabric/nic/open_nics.h"
#include "test/sim/support.h"

namespace roceway::fabric {
namespace {

using device::find_gid;
using device::NicPort;
using Names = std::vector<std::string>;
using enum device::RoceVersion;

IpAddress ip(const char* text) { return IpAddress::parse(text).value_or(IpAddress{}); }

Rail rail(const char* interface, const char* address, std::uint32_t mtu = 4096) {
  return {interface, ip(address), ip(address).is_v4() ? 24U : 64U, mtu};
}

// As Linux fills a table: the link-local address first, and each address once for each version.
NicPort port(const char* name, std::vector<Rail> rails, RoceVersions versions = {true, true}) {
  NicPort made{name, 1, "", 4096, {}};
  rails.insert(rails.begin(), rail(rails.empty() ? "eth9" : rails[0].interface.c_str(), "fe80::1"));
  for (const Rail& served : rails) {
    for (const auto version : {kV1, kV2}) {
      if (!(version == kV1 ? versions.v1 : versions.v2)) continue;
      made.gids.push_back(
          {static_cast<unsigned>(made.gids.size()), served.address, version, served.interface});
    }
  }
  return made;
}

Names names(const std::vector<NicPort>& ports) {
  Names all;
  for (const NicPort& each : ports) all.push_back(each.device);
  return all;
}

class TableHost final : public Host {
 public:
  explicit TableHost(std::vector<Rail> rails, const std::vector<NicPort>& ports = {})
      : rails_{std::move(rails)} {
    std::uint8_t number = 0;
    for (const NicPort& usable : sort_out_nics(ports, rails_, rails_).usable) {
      attach_nic(rails_, usable, ++number);
    }
  }

  [[nodiscard]] std::vector<endpoint::Route> routes_to(const TableHost& peer) const {
    endpoint::PeerHost& known = peers_.emplace_back();
    for (const Rail& r : peer.rails_) known.contacts.push_back({r.address, r.mtu, r.versions});
    std::vector<endpoint::Route> routes = endpoint::candidate_routes(*this, known, 0);
    for (endpoint::Route& route : routes)
      route = {*route.local, *route.remote, 0, route.joins_nics()};
    std::ranges::stable_sort(routes, &endpoint::Route::promises_more_than);
    return routes;
  }

  [[nodiscard]] Instant now() const noexcept override { return {}; }
  [[nodiscard]] const std::string& name() const noexcept override { return rails_[0].interface; }
  Random& random() noexcept override { return random_; }
  [[nodiscard]] std::span<const Rail> rails() const noexcept override { return rails_; }
  [[nodiscard]] std::optional<IpAddress> source_for(const IpAddress& /*remote*/) const override {
    return source;
  }
  Port open_port(std::uint32_t /*identity*/, Counters& /*counters*/) override { return {}; }

  std::optional<IpAddress> source;  // What the kernel's routes say.

 private:
  std::vector<Rail> rails_;
  mutable std::deque<endpoint::PeerHost> peers_;
  SystemRandom random_;
};

TableHost host_with_nic(const char* address, RoceVersions versions = {true, true}) {
  return TableHost{{rail("eth0", address)}, {port("mlx5_0", {rail("eth0", address)}, versions)}};
}

TEST(GidChoice, TwinsAfterTheLinkLocalOnesAreToldApartByVersion) {
  const NicPort nic = port("mlx5_0", {rail("eth0", "10.0.0.1"), rail("eth0", "fd00::1")});
  EXPECT_EQ(find_gid(nic.gids, ip("10.0.0.1"), kV1), 2U);
  EXPECT_EQ(find_gid(nic.gids, ip("10.0.0.1"), kV2), 3U);
  EXPECT_EQ(find_gid(nic.gids, ip("fd00::1"), kV2), 5U);
  EXPECT_EQ(find_gid(nic.gids, ip("10.0.0.2"), kV2), std::nullopt);
}

TEST(GidChoice, IndexIsFoundPastHolesAndAfterItMoves) {
  std::vector<device::Gid> table{{0, ip("fe80::1"), kV2, "eth0"}, {7, ip("10.0.0.1"), kV2, "eth0"}};
  EXPECT_EQ(find_gid(table, ip("10.0.0.1"), kV2), 7U);
  table[1].address = ip("10.0.9.1");
  table.push_back({12, ip("10.0.0.1"), kV2, "eth0"});
  EXPECT_EQ(find_gid(table, ip("10.0.0.1"), kV2), 12U);
}

TEST(GidChoice, GidOfAnotherNamespaceServesNoBridgeWithItsAddress) {
  const std::vector rails{rail("docker0", "172.17.0.1"), rail("eth0", "10.0.0.1")};
  const NicPort nic = port("mlx5_0", {rail("", "172.17.0.1"), rails[1]});
  const TableHost host{rails, {nic}};
  EXPECT_EQ(host.rails()[0].interface, "eth0");
  EXPECT_EQ(host.rails()[0].nic, 1);
  EXPECT_EQ(host.rails()[1].nic, 0);
  EXPECT_EQ(find_gid(nic.gids, ip("172.17.0.1"), kV2), std::nullopt);
}

TEST(GidChoice, VlansBondsAndLabelledAddressesAreServed) {
  const NicPort nic = port("mlx5_bond_0", {rail("bond0", "10.0.0.1"), rail("bond0", "10.0.1.1"),
                                           rail("bond0.100", "10.100.0.1")});
  for (const Rail& served :
       {rail("bond0", "10.0.0.1"), rail("bond0:1", "10.0.1.1"), rail("bond0.100", "10.100.0.1")}) {
    const TableHost host{{rail("eno1", "192.168.0.1"), served}, {nic}};
    EXPECT_EQ(host.rails()[0].interface, served.interface);
    EXPECT_EQ(host.rails()[0].versions, (RoceVersions{true, true}));
  }
}

TEST(NicChoice, UnusableNicsKeepTheirCauseAndThoseLeftOutAreNotBlamed) {
  const std::vector all{rail("eth0", "10.0.0.1"), rail("eth1", "10.0.1.1")};
  const NicCandidates found =
      sort_out_nics({port("bare", {}), port("chosen", {all[0]}), port("left_out", {all[1]}),
                     NicPort{"down", 1, "the port is down", 0, {}}},
                    std::span{all}.first(1), all);
  EXPECT_EQ(names(found.usable), Names{"chosen"});
  ASSERT_EQ(names(found.unusable), (Names{"bare", "down"}));
  EXPECT_TRUE(sim::mentions(found.unusable[0].problem, {"no GID", "IP address"}));
  EXPECT_EQ(found.unusable[1].problem, "the port is down");
}

TEST(NicChoice, NicsInOneSubnetNeedNoSecond) {
  const std::vector rails{rail("eth0", "10.0.0.1"), rail("eth1", "10.0.0.2")};
  EXPECT_EQ(meeting_nic(std::vector{port("b", {rails[1]}), port("a", {rails[0]})}, rails), 0U);
}

TEST(NicChoice, NicsInSeveralSubnetsMeetInTheLowestThatHasOne) {
  const std::vector rails{rail("eth2", "10.0.2.1"), rail("eno1", "10.0.0.1"),
                          rail("eth1", "10.0.1.1"), rail("eth3", "10.0.3.1")};
  std::vector ports{port("c", {rails[3]}), port("b", {rails[0]}), port("a", {rails[2]})};
  EXPECT_EQ(meeting_nic(ports, rails), 2U);
  std::swap(ports[0], ports[2]);
  EXPECT_EQ(meeting_nic(ports, rails), 0U);
}

NicPort at_speed(NicPort made, std::uint32_t gigabits) {
  made.speed = 1000 * gigabits;
  return made;
}

TEST(NicChoice, SlowPortsAreNeitherChosenNorMetOnThoughTheyHaveTheLowestAddresses) {
  std::vector<Rail> rails;
  std::vector<NicPort> ports;
  for (int i = 0; i < 10; ++i) {
    const std::string number = std::to_string(i);
    rails.push_back(rail(("eth" + number).c_str(), ("10.0." + number + ".1").c_str()));
    ports.push_back(at_speed(port(number.c_str(), {rails.back()}), i < 2 ? 25 : 400));
  }
  std::ranges::reverse(ports);
  const std::vector fastest = take_fastest(ports, rails);
  EXPECT_EQ(names(fastest), (Names{"9", "8", "7", "6", "5", "4", "3", "2"}));
  EXPECT_EQ(fastest.at(meeting_nic(fastest, rails)).device, "2");
  EXPECT_EQ(names(take_fastest(ports, rails)), (Names{"1", "0"}));
  EXPECT_TRUE(ports.empty());
}

TEST(NicChoice, SpeedIsTheLowerOfThePortsAndItsInterfaces) {
  std::vector rails{rail("bond0", "10.0.0.1"), rail("eth1", "10.0.1.1"), rail("eth2", "10.0.2.1"),
                    rail("eth3", "10.0.3.1")};
  rails[0].speed = 200'000;
  rails[2].speed = 50'000;
  std::vector ports{at_speed(port("bond", {rails[0]}), 100),
                    at_speed(port("plain", {rails[1]}), 100),
                    at_speed(port("coarse", {rails[2]}), 100), port("silent", {rails[3]})};
  EXPECT_EQ(names(take_fastest(ports, rails)), (Names{"bond", "plain", "silent"}));
}

TEST(NicChoice, UnusablePortIsNamedIfItIsFasterOrIsDownWithAnAddress) {
  const std::vector used{at_speed(port("used", {rail("eth0", "10.0.0.1")}), 25)};
  const auto missed = [&](NicPort unusable, std::uint32_t gigabits) {
    unusable.problem = "it has a problem";
    if (gigabits == 0) unusable.mtu = 0;
    return describe_missed(std::vector{at_speed(unusable, gigabits)}, used);
  };
  EXPECT_EQ(missed(port("fast", {}), 400),
            "fast port 1 is faster, at 400 Gb/s, but it has a problem");
  EXPECT_EQ(missed(port("unplugged", {rail("eth1", "10.0.1.1")}), 0),
            "unplugged port 1 has an address, but it has a problem");
  EXPECT_EQ(missed(port("equal", {rail("eth1", "10.0.1.1")}), 25), "");
  EXPECT_EQ(missed(port("spare", {}), 0), "");
}

TEST(RouteChoice, V1IsUsedOnlyWhereItIsAllThatBothHave) {
  const auto best = [](RoceVersions ours, RoceVersions theirs) {
    const auto route = host_with_nic("10.0.0.1", ours).routes_to(host_with_nic("10.0.0.2", theirs));
    return route.at(0).device_index == 0 ? "engine" : route[0].version == kV1 ? "v1" : "v2";
  };
  EXPECT_STREQ(best({true, true}, {true, true}), "v2");
  EXPECT_STREQ(best({false, true}, {true, true}), "v2");
  EXPECT_STREQ(best({true, true}, {true, false}), "v1");
  EXPECT_STREQ(best({true, false}, {true, true}), "v1");
  EXPECT_STREQ(best({true, false}, {false, true}), "engine");
}

TEST(RouteChoice, OnlyV2CrossesARouter) {
  TableHost here = host_with_nic("10.0.0.1");
  here.source = ip("10.0.0.1");
  EXPECT_EQ(here.routes_to(host_with_nic("10.9.0.2")).at(0).device_index, 1);
  EXPECT_EQ(here.routes_to(host_with_nic("10.9.0.2", {true, false})).at(0).device_index, 0);
}

TEST(RouteChoice, V2ComesBeforeV1BeforeTheEngineWhateverThePeersOrder) {
  const auto host = [](const char* plain, const char* old, const char* recent) {
    const std::vector rails{rail("eno1", plain), rail("eth0", old), rail("eth1", recent)};
    return TableHost{rails, {port("old", {rails[1]}, {true, false}), port("new", {rails[2]})}};
  };
  Names targets;
  for (const auto& route : host("10.0.0.1", "10.0.1.1", "10.0.2.1")
                               .routes_to(host("10.0.0.2", "10.0.1.2", "10.0.2.2"))) {
    targets.push_back(route.path.remote.ip.text() + " by " + std::to_string(route.device_index));
  }
  EXPECT_EQ(targets, (Names{"10.0.2.2 by 2", "10.0.1.2 by 1", "10.0.0.2 by 0"}));
}

TEST(RouteChoice, MtuIsTheSmallestOfBothPortsAndInterfaces) {
  NicPort narrow = port("mlx5_0", {rail("eth0", "10.0.0.2")});
  narrow.mtu = 2048;
  const TableHost wide = host_with_nic("10.0.0.1");
  for (const std::uint32_t interface : {1024U, 4096U}) {
    const TableHost other{{rail("eth0", "10.0.0.2", interface)}, {narrow}};
    EXPECT_EQ(wide.routes_to(other).at(0).largest_mtu(), std::min(interface, narrow.mtu));
    EXPECT_EQ(other.routes_to(wide).at(0).largest_mtu(), std::min(interface, narrow.mtu));
  }
}

TEST(RouteChoice, OneNicBetweenTwoHostsLeavesItToTheEngines) {
  const TableHost without{{rail("eth0", "10.0.0.2")}};
  EXPECT_EQ(host_with_nic("10.0.0.1").routes_to(without).at(0).device_index, 0);
  EXPECT_EQ(without.routes_to(host_with_nic("10.0.0.1")).at(0).device_index, 0);
}

TEST(RouteChoice, RanksOwnNicIsUsedThoughTheKernelPrefersAnotherInItsSubnet) {
  const std::vector rails{rail("eth0", "10.0.0.1"), rail("eth1", "10.0.0.11")};
  TableHost here{rails, {port("mlx5_1", {rails[1]})}};
  here.source = rails[0].address;
  const endpoint::Route route = here.routes_to(host_with_nic("10.0.0.2")).at(0);
  EXPECT_EQ(route.path.local, rails[1].address);
  EXPECT_EQ(route.device_index, 1);
}

// Two sockets of two NUMA nodes of four cores. Its NICs are named by letters: `layout` has a word
// for each node.
class Machine {
 public:
  explicit Machine(const std::array<std::string, 4>& layout) {
    std::string sockets;
    for (unsigned socket = 0; socket < 2; ++socket) {
      sockets += object(
          "Package", socket, 8,
          node(2 * socket, layout[2 * socket]) + node(2 * socket + 1, layout[2 * socket + 1]));
    }
    const std::string xml =
        "<topology version=\"2.0\">\n" + object("Machine", 0, 16, sockets) + "</topology>\n";
    hwloc_topology_t made = nullptr;
    hwloc_topology_init(&made);
    topology_.reset(made);
    hwloc_topology_set_io_types_filter(made, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    if (hwloc_topology_set_xmlbuffer(made, xml.c_str(), static_cast<int>(xml.size() + 1)) != 0 ||
        hwloc_topology_load(made) != 0) {
      throw Error{"hwloc refuses " + xml};
    }
  }

  // The letters of `nics`, the nearest first.
  [[nodiscard]] std::string order(const std::string& nics, unsigned first_core, unsigned cores = 1,
                                  unsigned rank = 0) const {
    std::vector<NicPort> ports;
    for (const char letter : nics) ports.push_back({std::string{letter}, 1, "", 0, {}});
    const Owned<hwloc_bitmap_t, hwloc_bitmap_free> bound{hwloc_bitmap_alloc()};
    hwloc_bitmap_from_ulong(bound.get(), ((1UL << cores) - 1) << first_core);
    order_by_distance(ports, topology_.get(), bound.get(), rank);
    std::string letters;
    for (const NicPort& each : ports) letters += each.device;
    return letters;
  }

 private:
  static std::string object(const char* type, unsigned index, unsigned cores,
                            const std::string& children) {
    const unsigned cpus = ((1U << cores) - 1) << index * cores;
    const unsigned nodes = ((1U << (cores + 3) / 4) - 1) << index * cores / 4;
    std::array<char, 200> tag{};
    std::snprintf(tag.data(), tag.size(),
                  R"(<object type="%s" os_index="%u" cpuset="0x%x" complete_cpuset="0x%x" )"
                  R"(nodeset="0x%x" complete_nodeset="0x%x">)",
                  type, index, cpus, cpus, nodes, nodes);
    return tag.data() + children + "</object>\n";
  }

  static std::string node(unsigned index, const std::string& nics) {
    std::string children = object("NUMANode", index, 4, "");
    for (unsigned core = 0; core < 4; ++core) children += object("PU", 4 * index + core, 1, "");
    for (const char letter : nics) {
      children += R"(<object type="PCIDev" pci_busid="0000:)" + std::to_string(letter - 'a' + 10) +
                  R"(:00.0" pci_type="0200 [15b3:101d] [15b3:0016] 00">)" +
                  R"(<object type="OSDev" osdev_type="3" name=")" + letter + "\"/></object>\n";
    }
    return object("Group", index, 4, children);
  }

  Owned<hwloc_topology_t, hwloc_topology_destroy> topology_;
};

TEST(NicDistance, OwnNodeComesBeforeOwnSocketBeforeTheOther) {
  const Machine machine{{"a", "b", "", "c"}};
  EXPECT_EQ(machine.order("cba", 0), "abc");
  EXPECT_EQ(machine.order("cab", 5), "bac");
  EXPECT_EQ(machine.order("abc", 9)[0], 'c');
}

TEST(NicDistance, DeviceOnNoBusComesLast) {
  EXPECT_EQ((Machine{{"a", "", "", ""}}.order("za", 15)), "az");
}

// How many of 16 ranks take each NIC. Each is bound to the aligned `width` cores around its own.
std::map<char, int> shares(const Machine& machine, unsigned width, bool round_robin) {
  std::map<char, int> counts;
  for (unsigned rank = 0; rank < 16; ++rank) {
    const unsigned core = round_robin ? rank % 2 * 8 + rank / 2 : rank;
    const char nic = machine.order("abcd", core / width * width, width, rank)[0];
    if (width < 16) {
      EXPECT_EQ(nic >= 'c', core >= 8) << "rank " << rank << " left its socket";
    }
    ++counts[nic];
  }
  return counts;
}

TEST(NicDistance, RanksShareEquallyNearNicsEvenlyHoweverTheyArePlaced) {
  const std::map<char, int> even{{'a', 4}, {'b', 4}, {'c', 4}, {'d', 4}};
  for (const Machine& machine : {Machine{{"ab", "", "", "cd"}}, Machine{{"a", "b", "c", "d"}}}) {
    for (const unsigned width : {1U, 8U, 16U}) {
      EXPECT_EQ(shares(machine, width, false), even) << width << " cores each, by block";
      EXPECT_EQ(shares(machine, width, true), even) << width << " cores each, round-robin";
    }
  }
}

TEST(NicCaches, ShareTheLockedMemoryLimitButNotTheSetting) {
  constexpr std::size_t kGiB = std::size_t{1} << 30;
  EXPECT_EQ(cache_capacity(kGiB, std::nullopt, 3), kGiB);
  EXPECT_EQ(cache_capacity(kGiB, 3 * kGiB, 3), kGiB / 4);
}

}  // namespace
}  // namespace roceway::fabric
