#include "endpoint/ud/datagram_credits.h"

#include <gtest/gtest.h>

#include <array>
#include <deque>
#include <map>

#include "test/endpoint/node.h"

namespace roceway::endpoint {
namespace {

using Share = DatagramCredits::Share;

void run_short(Share& share, DatagramCredits& room) {
  for (int i = 0; i < 6; ++i) share.on_datagram(room, 1, share.credit());
}

TEST(DatagramCredits, BusySendersGetFurtherQueuesButALoneOrQuietOneDoesNot) {
  constexpr std::size_t kQueue = std::size_t{3} * kMostCredit;
  std::uint32_t opened = 0;
  DatagramCredits room{20, [&] { return DatagramCredits::Queue{Qpn{++opened}, kQueue}; }};
  std::array<Share, 10> shares;
  run_short(shares[0], room);
  EXPECT_EQ(shares[0].credit(), 20);
  for (Share& share : shares) share.on_datagram(room, 1, 0);
  EXPECT_EQ(opened, 0U);

  std::map<Qpn, std::size_t> promised;
  for (Share& share : shares) run_short(share, room);
  for (const Share& share : shares) promised[share.qpn(room)] += share.credit();
  EXPECT_EQ(promised, (decltype(promised){
                          {Qpn{}, 20}, {Qpn{1}, kQueue}, {Qpn{2}, kQueue}, {Qpn{3}, kQueue}}));
}

TEST(DatagramCredits, ThatCannotGrowIsSharedAndComesBackFromIdleSenders) {
  DatagramCredits room{60, [] { return std::nullopt; }};
  std::array<Share, 6> shares;
  for (Share& share : shares) run_short(share, room);
  std::size_t promised = 0;
  for (const Share& share : shares) promised += share.credit();
  EXPECT_LE(promised, 60U);
  for (Share& share : std::span{shares}.subspan(1)) share.leave();
  EXPECT_EQ(shares[0].credit(), kMostCredit);
}

TEST(DatagramCredits, LetsEachOfManySendersOnPlainHostsSendInBatches) {
  constexpr std::size_t kSenders = 20;
  constexpr std::size_t kMessages = 30;
  sim::Network net{{.mtu = 1408, .socket_capacity = 425'984}};
  std::deque<Node> nodes;
  while (nodes.size() <= kSenders) {
    nodes.emplace_back(net.add_host()).host.settings.endpoints = EndpointUse::kUd;
  }
  Node& sink = nodes.back();
  for (std::size_t i = 0; i < kSenders * kMessages; ++i) {
    Node& from = nodes[i % kSenders];
    ASSERT_TRUE(net.run_until([&] { return from.to(sink).has_room(); }, 1s));
    ASSERT_TRUE(from.send(from.to(sink), sim::pattern(60'000, i)));
  }
  ASSERT_TRUE(net.run_until([&] { return sink.messages.size() == kSenders * kMessages; }, 1s));
  EXPECT_EQ(sink.host.counters.socket_overflows.value(), 0U);
  const Counters& counters = nodes.front().host.counters;
  EXPECT_GT(counters.datagrams_sent.value(), 8 * nodes.front().host.sends);
}

}  // namespace
}  // namespace roceway::endpoint
