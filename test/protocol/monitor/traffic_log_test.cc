// The totals and the last operations in a rank's traffic log.
#include "protocol/monitor/traffic_log.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "test/protocol/monitor/traffic.h"

namespace roceway::protocol {
namespace {

TEST_F(Traffic, HeavyPeersKeepTheirRowsAmongTenThousand) {
  constexpr std::array<std::uint32_t, 4> kHeavy{7, 7 + 256, 7 + 512, 9999};  // Three share a home.
  std::uint64_t bytes = 0;
  for (int round = 0; round < 5; ++round) {
    for (std::uint32_t rank = 0; rank < 10'000; ++rank) {
      const bool heavy = std::ranges::count(kHeavy, rank) != 0;
      bytes += heavy ? 1 << 20 : 8;
      traffic.on_output(TrafficLog::Kind::kSend, peer(rank), {}, heavy ? 1 << 20 : 8);
    }
  }
  for (const std::uint32_t rank : kHeavy) EXPECT_EQ(row(rank).bytes, 5U << 20) << rank;
  EXPECT_EQ(traffic.totals().bytes, bytes);
  EXPECT_EQ(traffic.totals().sizes[3], 5U * 9996);
  ASSERT_EQ(traffic.last_operations().size(), TrafficLog::kLastOperations);
  EXPECT_EQ(traffic.last_operations().front().peer, &peer(9999));
}

TEST_F(Traffic, EqualOperationsAreEachCountedAndListed) {
  using Kind = TrafficLog::Kind;
  const auto fields = [](const TrafficLog::Operation& one) {
    return std::tuple{one.kind, one.peer, one.context, one.tag, one.bytes};
  };
  EXPECT_TRUE(traffic.last_operations().empty());
  std::mt19937 random{1};
  std::vector<TrafficLog::Operation> all;
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
  TrafficLog::Operation next{.peer = &peer(0)};
  for (int step = 0; step < 2000; ++step) {
    // Half of the operations repeat the last, and the others differ from it in one field.
    const auto field = random() % 10;
    if (field == 0) next.kind = next.kind == Kind::kSend ? Kind::kAccumulate : Kind::kSend;
    if (field == 1) next.peer = &peer(next.peer == &peer(0) ? 1 : 0);
    if (field == 2) next.context = ~next.context;
    if (field == 3) next.tag = ~next.tag;
    if (field == 4) next.bytes ^= 8;
    traffic.on_output(next.kind, *next.peer, {next.context, 0, next.tag}, next.bytes);
    all.push_back(next);
    messages += next.peer == &peer(1) ? 1 : 0;
    bytes += next.bytes;
    ASSERT_EQ(row(1).messages, messages);
    ASSERT_EQ(traffic.totals().bytes, bytes);
    ASSERT_EQ(traffic.totals().sizes[3], bytes / 8);
    const std::vector<TrafficLog::Operation> last = traffic.last_operations();
    ASSERT_EQ(last.size(), std::min(all.size(), TrafficLog::kLastOperations));
    for (std::size_t i = 0; i < last.size(); ++i)
      ASSERT_EQ(fields(last[i]), fields(all.rbegin()[i]));
  }
}

}  // namespace
}  // namespace roceway::protocol
