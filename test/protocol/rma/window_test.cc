// Whole windows on the simulated network.
#include "protocol/rma/window.h"

#include <algorithm>
#include <numeric>

#include "test/protocol/cluster.h"
#include "test/sim/heap.h"

namespace roceway::protocol::rma {
namespace {

using Word = std::int64_t;

// A window on each rank. The test is the program of one rank at a time, and the others compute.
class Windows {
 public:
  Windows(Cluster& cluster, std::size_t words, Flavor flavor = Flavor::kCreated)
      : cluster_{cluster} {
    const auto ranks = static_cast<int>(cluster.ranks.size());
    for (int rank = 0; rank < ranks; ++rank) {
      cluster[rank].computing = true;
      Part& part = parts_.emplace_back(cluster, rank, words);
      part.window = &service(rank).make_window(
          part, {rank, ranks, flavor, reinterpret_cast<std::byte*>(part.memory.data()),
                 words * sizeof(Word), sizeof(Word)});
      part.window->join(parts_.front().window->name());
    }
  }

  // Makes a collective call on all ranks: each rank calls while the rank before it waits.
  void together(const std::function<void(Window&)>& call, std::size_t rank = 0) {
    Part& part = parts_[rank];
    if (rank + 1 != parts_.size()) part.meanwhile = [&] { together(call, rank + 1); };
    call(*part.window);
    if (part.meanwhile) std::exchange(part.meanwhile, nullptr)();
  }

  Window& operator[](int rank) { return *parts_[rank].window; }
  // `call` runs in place of the next poll of a wait of `rank`'s.
  void while_waiting(int rank, std::function<void()> call) {
    parts_[rank].meanwhile = std::move(call);
  }
  Members& members(int rank) { return parts_[rank]; }
  Epochs& epochs(int rank) { return parts_[rank].window->epochs(); }
  Service& service(int rank) { return cluster_[rank].worker->one_sided(); }
  std::vector<Word>& memory(int rank) { return parts_[rank].memory; }

 private:
  struct Part final : Members {
    Part(Cluster& all, int own, std::size_t words) : cluster{all}, rank{own}, memory(words) {}

    Peer& peer(int other) noexcept override {
      return cluster[rank].worker->add_peer(cluster[other].worker->address(), false);
    }
    void progress() noexcept override {
      if (meanwhile) {
        std::exchange(meanwhile, nullptr)();
        return;
      }
      cluster.net.run_for(20us);
      if (cluster.net.now() > Instant{100s}) panic("a simulated window has hung");
    }

    Cluster& cluster;
    int rank;
    std::vector<Word> memory;
    Window* window = nullptr;
    std::function<void()> meanwhile;
  };

  Cluster& cluster_;
  std::deque<Part> parts_;
};

Layout layout_of(std::span<const Word> words) {
  return {address_of(words.data()), words.size_bytes()};
}

AccessParams put(std::span<const Word> words) {
  return {.op = Op::kReplace, .target = {0, words.size_bytes()}, .operand = layout_of(words)};
}

AccessParams get(std::span<Word> words) {
  return {.target = {0, words.size_bytes()}, .result = layout_of(words)};
}

AccessParams add(std::span<const Word> words, std::span<Word> before = {}) {
  return {Op::kSum,         Element::kInt64,  true, {0, words.size_bytes()},
          layout_of(words), layout_of(before)};
}

#define ASSERT_OK(call) ASSERT_EQ(call, Status::kOk)

TEST(Window, AppliesEachAccumulateOnceAndInOrderUnderAllFaults) {
  sim::for_seeds(10, [](std::uint64_t seed) {
    constexpr std::size_t kRounds = 60;
    Cluster cluster{2, {.seed = seed, .faults = sim::kAllFaults}};
    const std::vector<Word> ones(5000, 1);
    Windows windows{cluster, ones.size()};
    std::array<std::array<Word, kRounds>, 2> tickets{};
    for (const int rank : {0, 1}) ASSERT_OK(windows.epochs(rank).lock_all(false));
    for (std::size_t round = 0; round < kRounds; ++round) {
      for (const int rank : {0, 1}) {
        ASSERT_OK(windows[rank].access(0, 0, add({ones.data(), 1}, {&tickets[rank][round], 1})));
      }
      if (round % 20 == 0) {
        ASSERT_OK(windows[1].access(0, 1, add(std::span{ones}.subspan(1))));
      }
      cluster.net.run_for(cluster.net.generator()() % 30 * 1us);
    }
    std::vector<Word> all;
    for (const int rank : {0, 1}) {
      ASSERT_OK(windows.epochs(rank).unlock_all());
      EXPECT_TRUE(std::ranges::is_sorted(tickets[rank]));
      all.insert(all.end(), tickets[rank].begin(), tickets[rank].end());
    }
    std::ranges::sort(all);
    EXPECT_EQ(std::ranges::adjacent_find(all), all.end());
    EXPECT_EQ(windows.memory(0)[0], Word{2 * kRounds});
    EXPECT_EQ(std::ranges::count(windows.memory(0), 3), std::ssize(ones) - 1);
    EXPECT_GT(cluster[1].count(&Counters::retransmissions), 0U);
  });
}

TEST(Window, FetchesATargetsEntryOnceAndOnlyIfNoControlMessageHasBroughtIt) {
  Cluster cluster{4};
  Windows unrelated{cluster, 1};
  static_cast<void>(unrelated.service(2).make_window(unrelated.members(2), {}));
  Windows windows{cluster, 2};  // Rank 2's number for this window differs from the others'.
  const Word one = 1;
  ASSERT_OK(windows.epochs(0).lock(1, LockMode::kShared, false));
  ASSERT_OK(windows.epochs(0).lock(2, LockMode::kShared, true));
  for (const int target : {1, 2}) {
    for (const Word place : {0, 1}) ASSERT_OK(windows[0].access(target, place, add({&one, 1})));
    EXPECT_EQ(windows[0].access(target, 2, add({&one, 1})), Status::kOutOfRange);
    ASSERT_OK(windows.epochs(0).flush(target, false));
    EXPECT_EQ(windows.memory(target), (std::vector<Word>{1, 1}));
    EXPECT_EQ(cluster[target].count(&Counters::rma_signals), 1U);  // The grant, or the entry.
  }
  EXPECT_EQ(cluster[3].count(&Counters::packets_received), 0U);
}

TEST(Window, TakesNoMemoryForRanksThatItNeverDealsWith) {
  if (!sim::can_count_memory()) GTEST_SKIP() << "this allocator does not count";
  Cluster cluster{1};
  Windows first{cluster, 1};
  const std::size_t before = sim::allocated();
  first.service(0).make_window(first.members(0), {.ranks = 1'000'000}).join({1, 2, WindowId{3}});
  EXPECT_LT(sim::allocated() - before, 8192U);
}

TEST(Window, SmallPutsAndGetsToOneTargetSharePackets) {
  Cluster cluster{2};
  std::vector<Word> out(100);
  std::vector<Word> in(out.size());
  std::iota(out.begin(), out.end(), 1);
  Windows windows{cluster, out.size()};
  ASSERT_OK(windows.epochs(0).lock(1, LockMode::kShared, false));
  const std::uint64_t before = cluster[0].count(&Counters::packets_sent);
  for (const bool puts : {true, false}) {
    for (Word i = 0; i < std::ssize(out); ++i) {
      ASSERT_OK(windows[0].access(1, i, puts ? put({&out[i], 1}) : get({&in[i], 1})));
    }
    ASSERT_OK(windows.epochs(0).flush(1, false));
  }
  EXPECT_EQ(in, out);
  EXPECT_LT(cluster[0].count(&Counters::packets_sent) - before, out.size() / 5);
  EXPECT_EQ(cluster[0].count(&Counters::rma_writes), 1U);
  EXPECT_EQ(cluster[0].count(&Counters::rma_reads), 1U);
}

// Only a broken origin uses a dead key, so the test puts the key into the entry of another window.
void expect_dead_key(Cluster& cluster, const Region& old, std::vector<Word>& memory) {
  const std::vector<Word> before{memory.begin(), memory.end()};
  Windows next{cluster, 1};
  const_cast<Entry&>(next[1].entry()).region = old;  // NOLINT(*-const-cast)
  const Word value = -1;
  ASSERT_OK(next.epochs(0).lock_all(true));
  ASSERT_OK(next[0].access(1, 0, put({&value, 1})));
  EXPECT_TRUE(cluster.net.run_until([&] { return !cluster[0].fatal.empty(); }, 60s));
  EXPECT_EQ(memory, before);
}

TEST(Window, TheKeyOfAFreedWindowWritesNothing) {
  Cluster cluster{2};
  Windows windows{cluster, 1};
  const Word value = 7;
  ASSERT_OK(windows.epochs(0).lock_all(false));
  ASSERT_OK(windows[0].access(1, 0, put({&value, 1})));
  ASSERT_OK(windows.epochs(0).unlock_all());
  windows.together([](Window& window) { EXPECT_EQ(window.epochs().close(), Status::kOk); });
  EXPECT_EQ(windows.memory(1)[0], value);
  const Region old = windows[1].entry().region;
  windows.service(1).destroy(windows[1]);
  expect_dead_key(cluster, old, windows.memory(1));
}

TEST(Window, DetachWaitsForAccessesThatAreUnderWay) {
  sim::for_seeds(5, [](std::uint64_t seed) {
    Cluster cluster{2, {.seed = seed, .faults = sim::kAllFaults}};
    const std::vector<Word> out(10'000, 7);
    Windows windows{cluster, out.size(), Flavor::kDynamic};
    std::vector<Word>& memory = windows.memory(1);
    const auto address = static_cast<Word>(address_of(memory.data()));
    ASSERT_OK(windows[1].attach(std::as_writable_bytes(std::span{memory})));
    ASSERT_OK(windows.epochs(0).lock_all(false));
    ASSERT_OK(windows[0].access(1, address, put(out)));
    ASSERT_OK(windows[1].detach(memory.data()));
    EXPECT_EQ(memory, out);
    EXPECT_EQ(windows[0].access(1, address, put(out)), Status::kOutOfRange);
    EXPECT_TRUE(cluster[0].fatal.empty() && cluster[1].fatal.empty());
  });
}

TEST(Window, APostThatAnEndedEpochDidWithoutIsNotListedAsAwaited) {
  Cluster cluster{2};
  Windows windows{cluster, 1, Flavor::kDynamic};
  const MutableBytes memory = std::as_writable_bytes(std::span{windows.memory(1)});
  ASSERT_OK(windows[1].attach(memory));
  ASSERT_OK(windows.epochs(0).start(std::array{1}, false));
  ASSERT_OK(windows.epochs(0).complete());
  ASSERT_OK(windows.epochs(0).lock_all(true));
  std::vector<diagnosis::Operation> waits;
  std::vector<diagnosis::Operation> locks;
  windows.while_waiting(0, [&] { windows.service(0).list_waits(waits, locks); });
  // The first access waits for the target to describe its memory.
  const Word one = 1;
  ASSERT_OK(windows[0].access(1, static_cast<Word>(address_of(memory.data())), put({&one, 1})));
  ASSERT_OK(windows.epochs(0).unlock_all());
  ASSERT_EQ(waits.size(), 1U);
  EXPECT_EQ(waits.front().kind, diagnosis::Operation::Kind::kTransfer);
}

TEST(Window, ATargetThatDiesEndsTheJobOfAnOriginThatOnlyWaits) {
  Cluster cluster{2};
  Windows windows{cluster, 1};
  const Word one = 1;
  ASSERT_OK(windows.epochs(0).lock(1, LockMode::kShared, false));
  cluster.net.run_for(1ms);
  // The request is acknowledged, so the transport has nothing to wait for. Only its reply is lost.
  cluster.net.filter = [&](sim::Frame& frame) {
    return frame.source.ip != cluster[1].host.ip() || frame.data.front() == std::byte{0x11};
  };
  ASSERT_OK(windows[0].access(1, 0, add({&one, 1})));
  cluster.net.run_for(50ms);
  ASSERT_EQ(windows.memory(1)[0], 1);
  cluster[1].host.state = sim::Host::State::kDead;
  EXPECT_TRUE(cluster.net.run_until([&] { return !cluster[0].fatal.empty(); }, 60s));
}

}  // namespace
}  // namespace roceway::protocol::rma
