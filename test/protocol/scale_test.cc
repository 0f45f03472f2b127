// What many peers cost a rank.
#include <gtest/gtest.h>

#include "test/protocol/cluster.h"
#include "test/sim/heap.h"

namespace roceway::protocol {
namespace {

using sim::allocated;
using sim::can_count_memory;

// One rank of a job of 100,000, with 32 to a host. The other ranks come into being one at a time,
// trade a message with the hub, and end, so that all memory that stays is the hub's.
class Hub {
 public:
  static constexpr std::uint32_t kJobSize = 100'000;
  static constexpr std::uint32_t kRanksPerHost = 32;

  explicit Hub(std::uint32_t job_size) : job_size_{job_size} {}

  void meet(std::uint32_t count) {
    for (const std::uint32_t end = met_ + count; met_ < end && !testing::Test::HasFailure();) {
      const std::uint32_t number = ++met_;
      const std::string ip = "10.77." + std::to_string(1 + number / kRanksPerHost / 250) + '.' +
                             std::to_string(number / kRanksPerHost % 250);
      far_.own_rails.front().address = IpAddress::parse(ip).value();
      Rank peer{far_, make_name(0, number), job_size_};
      trade(peer);
      hub_.forget(peer);
      far_.step = nullptr;
    }
    net_.run_for(2s);
  }
  [[nodiscard]] const Counters& counters() const { return hub_.host.counters; }
  // Whether the hub has no timer running, for any peer.
  [[nodiscard]] bool is_quiet() {
    Wakeups wakeups;
    hub_.worker->keeper_client().add_wakeups(wakeups);
    return wakeups.deadline == kNever;
  }
  // The packets that a receive from any source sets off in its first 10 ms.
  [[nodiscard]] std::uint64_t packets_for_a_wildcard() {
    const std::uint64_t before = counters().packets_sent.value();
    hub_.receive(nullptr, 0, 8);
    EXPECT_TRUE(net_.run_until([&] { return counters().packets_sent.value() != before; }, 10s));
    net_.run_for(10ms);
    return counters().packets_sent.value() - before;
  }

 private:
  void trade(Rank& peer) {
    const sim::Data data = sim::pattern(met_ % 8 == 0 ? 40'000 : 100, met_);
    hub_.send(peer, 0, data);
    peer.send(hub_, 0, sim::pattern(8, met_));
    const auto& there = peer.receive(&hub_, 0, data.size());
    const auto& here = hub_.receive(&peer, 0, 8);
    ASSERT_TRUE(net_.run_until([&] { return hub_.finished() && peer.finished(); }, 1s));
    EXPECT_TRUE(hub_.fatal.empty());
    EXPECT_TRUE(there.data == data && here.data == sim::pattern(8, met_));
    net_.run_for(5s);  // The hub may check on the peer once more.
  }

  std::uint32_t job_size_;
  std::uint32_t met_ = 0;
  sim::Network net_{{.mtu = 4096}};
  sim::Host& own_ = [this]() -> sim::Host& {
    sim::Host& host = net_.add_host();
    host.settings.endpoints = EndpointUse::kUd;
    return host;
  }();
  sim::Host& far_ = net_.add_host();
  Rank hub_{own_, make_name(0, 0), job_size_};
};

TEST(Scale, APeerThatIsNeverSpokenToCostsNothing) {
  if (!can_count_memory()) GTEST_SKIP() << "this allocator does not count";
  const auto cost = [](std::uint32_t job_size) {
    const std::size_t before = allocated();
    const Hub hub{job_size};
    return static_cast<double>(allocated() - before);
  };
  static_cast<void>(cost(2));  // The first worker also pays for what UCX sets up once.
  const double each = (cost(Hub::kJobSize) - cost(2)) / Hub::kJobSize;
  RecordProperty("bytes", std::to_string(each));
  EXPECT_LT(each, 1);
}

// The variable PEERS asks for more peers.
TEST(Scale, APeerOnUdCostsAtMost512BytesAndNoTimer) {
  if (!can_count_memory()) GTEST_SKIP() << "this allocator does not count";
  constexpr std::uint32_t kFirst = 500;  // These peers bring the pools to their size.
  const char* const asked = std::getenv("PEERS");
  const auto count =
      static_cast<std::uint32_t>(asked != nullptr ? std::strtoul(asked, nullptr, 10) : 1500) -
      kFirst;
  Hub hub{Hub::kJobSize + 1};
  hub.meet(kFirst);
  const std::size_t before = allocated();
  hub.meet(count);
  const std::size_t each = (allocated() - before) / count;
  RecordProperty("bytes", std::to_string(each));
  EXPECT_LE(each, 512U);
  EXPECT_EQ(hub.counters().connections.value(), kFirst + count);
  EXPECT_TRUE(hub.is_quiet());
  EXPECT_LT(hub.packets_for_a_wildcard(), 400U);
}

}  // namespace
}  // namespace roceway::protocol
