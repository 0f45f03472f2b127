// Which rails a host's interfaces give, and which of them the setting `rails` takes.
#include <gtest/gtest.h>
#include <net/if.h>

#include "fabric/rail_selection.h"
#include "netlink/routing_table.h"
#include "test/sim/support.h"

namespace roceway::fabric {
namespace {

using sim::error_of;
using sim::mentions;

Rail rail(const char* interface, const char* address, unsigned prefix, std::uint32_t mtu) {
  return {interface, IpAddress::parse(address).value(), prefix, mtu};
}

std::vector<Rail> typical_rails() {
  return {rail("lo", "127.0.0.1", 8, 4096), rail("eno1", "192.168.1.5", 24, 1024),
          rail("ens2f0", "fd00:1::5", 64, 4096), rail("ens2f0", "10.1.0.5", 16, 4096),
          rail("enP3s0", "10.2.0.5", 16, 4096)};
}

std::string chosen(const std::vector<std::string>& wanted,
                   const std::vector<Rail>& all = typical_rails()) {
  std::string text;
  for (const Rail& one : select_rails(all, wanted)) {
    text += (text.empty() ? "" : " ") + one.address.text();
  }
  return text;
}

TEST(SelectRails, PutsTheLargestMtuFirstAndThenIpv4) {
  EXPECT_EQ(chosen({}), "10.1.0.5 10.2.0.5 fd00:1::5 192.168.1.5");
}

TEST(SelectRails, TakesEveryAddressOfANamedInterface) {
  EXPECT_EQ(chosen({"ens2f0"}), "10.1.0.5 fd00:1::5");
}

TEST(SelectRails, TakesPatternsSubnetsAndAddresses) {
  EXPECT_EQ(chosen({"en[oP]*"}), "10.2.0.5 192.168.1.5");
  EXPECT_EQ(chosen({"10.0.0.0/14"}), "10.1.0.5 10.2.0.5");
  EXPECT_EQ(chosen({"10.0.0.0/15"}), "10.1.0.5");
  EXPECT_EQ(chosen({"fd00::/16", "192.168.1.5"}), "fd00:1::5 192.168.1.5");
}

TEST(SelectRails, TakesARailOnceThatSeveralEntriesName) {
  EXPECT_EQ(chosen({"eno1", "eno*", "192.168.0.0/16"}), "192.168.1.5");
}

TEST(SelectRails, IgnoresLetterCase) {
  EXPECT_EQ(chosen({"enp3s0", "ENO1"}), "10.2.0.5 192.168.1.5");
}

TEST(SelectRails, TakesLoopbackOnlyByNameOrAsALastResort) {
  EXPECT_EQ(chosen({"lo"}), "127.0.0.1");
  EXPECT_EQ(chosen({}, {typical_rails()[0]}), "127.0.0.1");
  EXPECT_EQ(chosen({}, {typical_rails()[0], typical_rails()[1]}), "192.168.1.5");
}

TEST(SelectRails, RefusesAListThatMatchesNothingAndListsWhatThereIs) {
  for (const char* entry : {"eth9", "ib*", "10.9.0.0/16"}) {
    EXPECT_TRUE(mentions(error_of([&] { chosen({entry}); }),
                         {"ROCEWAY_RAILS", entry, "eno1 (192.168.1.5/24)"}));
    EXPECT_EQ(describe_missing_rails(typical_rails(), std::vector<std::string>{entry}), "");
  }
}

TEST(SelectRails, OnlyWarnsOfAMissingRailWhileAnotherWorks) {
  const std::vector<std::string> wanted{"eth9", "eno1", "10.9.0.0/16", "!tun0"};
  EXPECT_EQ(chosen(wanted), "192.168.1.5");
  EXPECT_TRUE(mentions(describe_missing_rails(typical_rails(), wanted),
                       {R"(has "eth9" and "10.9.0.0/16", which match nothing)"}));
}

TEST(SelectRails, SaysNothingOfAnExclusionThatMatchesNothing) {
  const std::vector<std::string> wanted{"^docker*", "tun0", "ens*"};
  EXPECT_EQ(chosen(wanted), "10.2.0.5 192.168.1.5");
  EXPECT_EQ(describe_missing_rails(typical_rails(), wanted), "");
}

TEST(SelectRails, RefusesAHostWithNoInterface) {
  EXPECT_TRUE(mentions(error_of([] { chosen({}, {}); }), {"no interface"}));
}

// The interface is not enabled, so that no real driver is asked for its speed.
netlink::Interface made_up_link(unsigned index, const char* name, const char* kind,
                                unsigned master = 0) {
  netlink::Interface link;
  link.name = link.port = name;
  link.index = index;
  link.kind = kind;
  link.master = master;
  link.ethernet = link.running = true;
  link.mtu = 1500;
  return link;
}

TEST(ListRails, DoubtsABridgeOnlyIfNoPortLeavesTheHost) {
  std::vector<netlink::Interface> links{made_up_link(1, "lan", "bridge"),
                                        made_up_link(2, "guest", "veth", 1)};
  links[0].addresses = {{*IpAddress::parse("10.1.0.5"), 24, "lan:1"}};
  EXPECT_TRUE(list_rails(links).at(0).doubtful);
  links.push_back(made_up_link(3, "e0", "", 1));
  EXPECT_FALSE(list_rails(links).at(0).doubtful);
  EXPECT_EQ(list_rails(links).at(0).interface, "lan:1");
}

TEST(ListRails, CountsTheMembersOfABalancingBondUnderAVlan) {
  std::vector<netlink::Interface> links{made_up_link(1, "bond0", "bond"),
                                        made_up_link(2, "e0", "", 1), made_up_link(3, "e1", "", 1),
                                        made_up_link(4, "bond0.7", "vlan")};
  links[3].port = "bond0";
  const Rail on_vlan{.interface = "bond0.7", .address = {}, .index = 4};
  EXPECT_EQ(count_active_ports(links, on_vlan), 1);
  links[0].balances_load = true;
  EXPECT_EQ(count_active_ports(links, on_vlan), 2);
  EXPECT_EQ(list_dormant_interfaces(links, {&on_vlan, 1}), std::vector<std::string>{"bond0"});
}

TEST(Routes, LeadFromLoopbackToLoopbackByItsInterface) {
  const IpAddress loopback = *IpAddress::parse("127.0.0.1");
  EXPECT_EQ(netlink::outgoing_interface(loopback, loopback), if_nametoindex("lo"));
  EXPECT_EQ(netlink::outgoing_interface(loopback, *IpAddress::parse("::1")), std::nullopt);
}

}  // namespace
}  // namespace roceway::fabric
