// Eager messages go from their packets straight into their receives.
#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "test/protocol/cluster.h"

namespace roceway::protocol {
namespace {

using sim::pattern;

Settings over_rc() {
  Settings settings;
  settings.endpoints = EndpointUse::kRc;
  return settings;
}

// The senders' packets come in turns, and are more than the bounce buffer holds.
TEST(InPlace, MessagesOfManySendersAtOnceArriveWhole) {
  sim::for_seeds(6, [](std::uint64_t seed) {
    constexpr std::uint32_t kRanks = 7;
    const sim::Faults faults = seed % 2 == 0 ? sim::kAllFaults : sim::Faults{};
    Cluster job{
        kRanks, {.seed = seed, .faults = faults, .mtu = seed < 3 ? 256U : 1408U}, over_rc()};
    std::vector<std::pair<const Buffered<Receive>*, sim::Data>> expected;
    for (std::uint32_t from = 1; from < kRanks; ++from) job[from].host.uplink.rate = 1e9;
    for (std::uint32_t i = 0; i < 12 * (kRanks - 1); ++i) {
      Rank& from = job[1 + i % (kRanks - 1)];
      const sim::Data data = pattern(job.net.generator()() % (i % 5 == 0 ? 2000 : 70'000), i);
      expected.emplace_back(&job[0].receive(&from, 1, data.size(), {.packed = i % 7 == 0}), data);
      from.send(job[0], 1, data);
    }
    ASSERT_TRUE(job.wait_all());
    for (const auto& [receive, data] : expected) EXPECT_TRUE(receive->data == data);
  });
}

TEST(InPlace, AMessageWithADamagedPacketLeavesItsReceiveAloneUntilItIsWhole) {
  constexpr std::size_t kSize = 20'000;
  Cluster job{2, {.mtu = 1408}, over_rc()};
  job.introduce(job[0], job[1]);
  const sim::Data data = pattern(kSize, 1);
  // The repair of the packet is damaged too.
  job.net.filter = [&](sim::Frame& frame) {
    if (!std::ranges::search(frame.data, Bytes{data}.subspan(kSize / 2, 16)).empty()) {
      frame.data[100] ^= std::byte{1};
    }
    return true;
  };
  auto& receive = job[1].receive(&job[0], 1, kSize);
  job[0].send(job[1], 1, data);
  job.net.run_for(5ms);
  EXPECT_GT(job[1].count(&Counters::dropped_icrc), 0U);
  EXPECT_TRUE(receive.data == sim::Data(kSize));
  job.net.filter = nullptr;
  ASSERT_TRUE(job.wait_all());
  EXPECT_TRUE(receive.data == data);
}

}  // namespace
}  // namespace roceway::protocol
