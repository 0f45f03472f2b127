// Which of a host's addresses are published and tried, and what is known of them.
#include <gtest/gtest.h>

#include <algorithm>

#include "endpoint/path/routes.h"
#include "fabric/rail_selection.h"
#include "fabric/shortlist.h"
#include "fabric/tcp_table.h"
#include "netlink/routing_table.h"
#include "test/endpoint/node.h"

namespace roceway::fabric {
namespace {

using endpoint::Address;
using endpoint::Node;
using endpoint::Pair;

IpAddress ip(const std::string& text) { return IpAddress::parse(text).value(); }

// Adds a host with many addresses. Only the one that it starts with leads to another host.
sim::Host& add_crowded_host(sim::Network& net) {
  sim::Host& host = net.add_host();
  std::vector<Rail>& rails = host.own_rails;
  rails.front().in_use = true;
  for (unsigned count = net.generator()() % 300; count != 0; --count) {
    const std::string own = host.name().substr(1);
    const std::string number = std::to_string(count);
    const std::uint64_t kind = net.generator()() % 3;
    rails.push_back({.interface = kind == 0 ? "e0" : "net" + number,
                     .address = ip("fd0" + own + ':' + number + "::1"),
                     .prefix = 64,
                     .mtu = kind == 0 ? net.options.mtu : 4096,
                     .doubtful = kind == 2});
  }
  std::ranges::shuffle(rails, net.generator());
  rails = select_rails(rails, {});
  return host;
}

TEST(Addresses, TheOneThatWorksIsPublishedAmongHundreds) {
  sim::for_seeds(20, [](std::uint64_t seed) {
    sim::Network net{{.seed = seed, .ipv6 = seed % 2 == 0}};
    Node a{add_crowded_host(net)};
    Node b{add_crowded_host(net)};
    std::array<std::byte, Address::kSize> published{};
    b.transport.address().encode(published);
    ASSERT_TRUE(a.send(a.transport.connect(Address::decode(published, {})), sim::pattern(8, 1)));
    EXPECT_TRUE(net.run_until([&] { return !b.messages.empty(); }, 1ms));
    const Address& own = a.transport.address();
    EXPECT_EQ(Address::from_introduction(own.token, own.introduction()).value().contacts.size(),
              a.host.rails().size());
  });
}

TEST(Addresses, EachInterfaceIsPublishedOnceBeforeAnyTwiceAndBridgesLast) {
  const std::vector<Rail> rails{{"e0", ip("10.0.0.1")},
                                {"e0", ip("10.0.0.2")},
                                {.interface = "br0", .address = ip("10.2.0.1"), .doubtful = true},
                                {"e1", ip("10.1.0.1")}};
  EXPECT_EQ(order_of_publication(rails), (std::vector<std::size_t>{0, 3, 1, 2}));
}

TEST(Addresses, OnlyEstablishedConnectionsShowOneInUse) {
  const std::string table =
      "  sl  local_address rem_address   st tx_queue rx_queue\n"
      "   0: 00000000:0016 00000000:0000 0A 00000000:00000000 00\n"
      "   1: 0A00000A:9C40 0B00000B:0016 01 00000000:00000000 00\n"
      "   2: 0A00000A:9C41 0C00000C:0016 02 00000000:00000000 00\n"
      "   3: 0A00000A:9C42 0C0000XY:0016 01 00000000:00000000 00\n"
      "   4: FD0000FD000000000000000001000001:9C40 FD0000FD000000000000000002000002:0016 01 0\n";
  EXPECT_EQ(parse_tcp_table(table),
            (std::vector<TcpConnection>{{ip("10.0.0.10"), ip("11.0.0.11")},
                                        {ip("fd00:fd::100:1"), ip("fd00:fd::200:2")}}));
}

TEST(Addresses, OneWithNoCableLeavesByTheRoutesThatNameItOrElseByGateways) {
  const std::vector<netlink::NextHop> all{
      {.interface = 1},
      {.has_gateway = true, .interface = 2},
      {.source = ip("10.82.0.1"), .has_gateway = true, .interface = 3},
      {.v4 = false, .has_gateway = true, .interface = 4}};
  const auto interfaces_from = [&](const char* address) {
    std::string text;
    for (const netlink::NextHop& hop : netlink::next_hops_from(ip(address), all))
      text += std::to_string(hop.interface);
    return text;
  };
  EXPECT_EQ(interfaces_from("10.82.0.1"), "3");
  EXPECT_EQ(interfaces_from("10.83.0.1"), "23");
  EXPECT_EQ(interfaces_from("fd82::1"), "4");
}

TEST(Addresses, ARoutedFabricGoesBeforeASharedSubnetAndThatBeforeTheDefaultRoute) {
  const Rail lan{"e0", ip("10.77.0.1"), 24, 1024};
  Rail routed{"e1", ip("10.80.1.1"), 24, 1024};
  const endpoint::Contact near{ip("10.77.0.2"), 1024};
  const endpoint::Contact far{ip("10.80.2.1"), 1024};
  const auto routed_wins = [&] {
    return endpoint::Route{routed, far, 1, false}.promises_more_than({lan, near, 1, false});
  };
  EXPECT_FALSE(routed_wins());
  routed.has_own_routes = true;
  EXPECT_TRUE(routed_wins());
  routed.mtu = 512;
  EXPECT_FALSE(routed_wins());
}

TEST(Addresses, ALinkThatComesUpDuringTheJobTakesOverIfItIsFaster) {
  sim::for_seeds(12, [](std::uint64_t seed) {
    sim::Network net{{.seed = seed, .faults = {.loss = seed > 6 ? 0.05 : 0}}};
    const auto add_host = [&]() -> sim::Host& {
      sim::Host& host = net.add_host();
      host.settings.endpoints = seed % 2 == 0 ? EndpointUse::kRc : EndpointUse::kAuto;
      host.own_rails.reserve(2);
      host.own_rails.front().speed = 1000;
      return host;
    };
    Node a{add_host()};
    Node b{add_host()};
    const auto keep_busy = [&](Duration time) {
      for (const Instant end = net.now() + time; net.now() < end; net.run_for(20ms)) {
        ASSERT_TRUE(Pair::exchange(net, a, b));
      }
    };
    keep_busy(300ms);
    for (sim::Host* const host : {&a.host, &b.host}) {
      host->own_rails.push_back({.interface = "e1",
                                 .address = ip("10.1.0." + host->name().substr(1)),
                                 .prefix = 24,
                                 .mtu = net.options.mtu,
                                 .speed = 100'000});
      ++host->link_changes;
      keep_busy(200ms * (seed % 3));
    }
    keep_busy(seed > 6 ? 3s : 500ms);
    std::array<unsigned, 2> full_frames{};
    net.filter = [&](sim::Frame& frame) {
      return full_frames.at(endpoint::rail_of(frame)) += frame.data.size() > 1000 ? 1 : 0, true;
    };
    keep_busy(200ms);
    EXPECT_GT(full_frames[1], 10 * full_frames[0]);
    EXPECT_TRUE(a.host.log.lines.empty());
  });
}

}  // namespace
}  // namespace roceway::fabric
