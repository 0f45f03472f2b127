// Sending from a rank with NICs: without a copy, and within a NIC's smaller messages.
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>

#include "endpoint/active_state.h"
#include "test/endpoint/fickle_rails.h"
#include "test/endpoint/read_from.h"

namespace roceway::endpoint {
namespace {

// `message` starts with a header of eight bytes. Returns whether there was room.
bool send_in_place(Node& from, const Node& to, sim::Data& message) {
  Connection& connection = from.to(to);
  Operation* const send = connection.prepare_send(
      static_cast<std::uint8_t>(message.size()), Bytes{message}.first(8),
      MutableBytes{message}.subspan(8), from.memory.add(message, device::Access::kNone));
  if (send == nullptr) return false;
  send->callback = from.recorder();
  connection.submit(*send);
  return true;
}

TEST(ZeroCopySend, KeepsItsPlaceAmongOtherMessagesThroughFailovers) {
  sim::for_seeds(schedule_count(12), [](std::uint64_t seed) {
    Pair pair{{.seed = seed}, 2, true};
    pair.use(endpoints_for(seed));
    const FickleRails faults{pair.net, seed};
    std::deque<sim::Data> sent;
    auto& random = pair.net.generator();
    for (unsigned i = 0; i < 150; ++i) {
      sim::Data& message = sent.emplace_back(sim::pattern(8 + random() % 8000, i));
      ASSERT_TRUE(pair.net.run_until([&] { return pair.a.to(pair.b).has_room(); }, 20s));
      ASSERT_TRUE(random() % 2 == 0 ? send_in_place(pair.a, pair.b, message)
                                    : pair.a.send(pair.a.to(pair.b), message));
      pair.net.run_for(random() % 4 == 0 ? 3ms : 0ms);
    }
    ASSERT_TRUE(pair.net.run_until(
        [&] { return pair.a.to(pair.b).idle() && pair.b.messages.size() >= sent.size(); }, 30s));
    EXPECT_TRUE(std::ranges::equal(pair.b.messages, sent));
    EXPECT_EQ(pair.a.outcomes, std::vector<bool>(sent.size(), true));
  });
}

TEST(ZeroCopySend, EndsAfterOneRoundTripButNotWhileTheNicMayReadItAgain) {
  Pair pair{{}, 1, true};
  pair.use(EndpointUse::kRc);
  ASSERT_TRUE(pair.exchange());
  pair.net.run_for(1s);
  ASSERT_TRUE(pair.a.to(pair.b).sends_in_place());
  sim::Data message = sim::pattern(5000, 1);
  const auto has_ended = [&] { return !pair.a.outcomes.empty(); };

  pair.a.outcomes.clear();
  ASSERT_TRUE(send_in_place(pair.a, pair.b, message));
  EXPECT_TRUE(pair.net.run_until(has_ended, 200us));

  // The opcode of a UD send. The peer's count passes the filter, and the NIC's ACK does not.
  constexpr std::byte kDatagram{0x64};
  pair.net.filter = [&](sim::Frame& frame) {
    return frame.source.ip == pair.a.host.ip() || frame.data[0] == kDatagram;
  };
  pair.a.outcomes.clear();
  ASSERT_TRUE(send_in_place(pair.a, pair.b, message));
  EXPECT_FALSE(pair.net.run_until(has_ended, 20ms));
  EXPECT_EQ(pair.a.to(pair.b).active_state().send_queue().delivered(),
            pair.a.to(pair.b).idle_state().messages.sent);
  pair.net.filter = {};
  EXPECT_TRUE(pair.net.run_until(has_ended, 1s));
}

TEST(NicMessages, APeerWithoutANicMayReadMoreAtATimeThanTheyHold) {
  sim::Network net{{}};
  Node with_nic{add_host(net, 1, true)};
  Node without{add_host(net, 1)};
  with_nic.host.settings.endpoints = without.host.settings.endpoints = EndpointUse::kUd;
  EXPECT_TRUE(read_from(net, without, with_nic, 100'000));
  EXPECT_TRUE(read_from(net, with_nic, without, 100'000));
}

}  // namespace
}  // namespace roceway::endpoint
