// One-sided communication: its parts, and whole windows on the simulated network.
#include <algorithm>
#include <numeric>

#include "protocol/rma/window.h"
#include "test/protocol/cluster.h"
#include "test/sim/heap.h"

namespace roceway::protocol::rma {
namespace {

using Word = std::int64_t;

TEST(Layout, GivesTheBytesOfItsBlocksInOrderHoweverItIsCut) {
  sim::for_seeds(300, [](std::uint64_t seed) {
    std::mt19937_64 random{seed};
    const auto below = [&](unsigned bound) { return static_cast<std::int64_t>(random() % bound); };
    std::vector<rma::Run> runs;
    std::vector<std::int64_t> once;
    for (std::int64_t blocks = 1 + below(12), start = below(9) - 4; blocks != 0; --blocks) {
      const std::int64_t length = 1 + below(2);
      add_block(runs, start, length);
      for (std::int64_t i = 0; i < length; ++i) once.push_back(start + i);
      start += seed % 2 == 0 ? 1 + below(3) : below(9) - 4;
    }
    const std::int64_t count = 1 + below(4);
    const std::int64_t extent = below(9) - 4;
    std::vector<std::int64_t> expected;
    for (std::int64_t i = 0; i < count; ++i) {
      for (const std::int64_t offset : once) expected.push_back(1000 + i * extent + offset);
    }

    Layout layout{1000, runs, static_cast<std::uint64_t>(count), extent};
    EXPECT_TRUE(layout.bounds().low == std::ranges::min(expected));
    EXPECT_TRUE(layout.bounds().high == std::ranges::max(expected) + 1);
    std::vector<std::int64_t> given;
    while (layout.size() != 0) {
      const std::uint64_t most = 1 + below(7);
      const rma::Run run = layout.take(most);
      ASSERT_TRUE(run.size() != 0 && run.size() <= most);
      for (std::uint64_t i = 0; i < run.size(); ++i) {
        given.push_back(static_cast<std::int64_t>(run.block(i / run.length) + i % run.length));
      }
    }
    EXPECT_EQ(given, expected);
  });
}

TEST(Layout, JoinsTheHalvesOfAnElementThatFollowsARegularRun) {
  std::vector<rma::Run> runs;
  for (const std::int64_t start : {0, 10, 20, 24}) add_block(runs, start, 4);
  ASSERT_EQ(runs.size(), 2U);
  EXPECT_EQ(runs[0].count, 2U);
  EXPECT_EQ(runs[1].length, 8U);
}

template <typename T>
T applied(Op op, Element element, T target, T operand) {
  Operation{op, element}.apply({static_cast<std::int64_t>(address_of(&target)), sizeof target},
                               std::as_bytes(std::span{&operand, 1}), [](Bytes) {});
  return target;
}

// The others are compared with Open MPI's own in test/mpi.
TEST(Operation, WorksOnTypesOf128BitsAndWrapsAround) {
  EXPECT_TRUE(applied(Op::kMin, Element::kInt128, Wide{1}, -(Wide{1} << 100)) < 0);
  EXPECT_TRUE(applied(Op::kMin, Element::kUint128, Wide{1}, Wide{-1}) == 1);
#ifdef __SIZEOF_FLOAT128__
  EXPECT_TRUE(applied<__float128>(Op::kSum, Element::kQuad, 1, 0x1p-100) - 1 == 0x1p-100);
#endif
  EXPECT_EQ(applied<std::uint16_t>(Op::kProduct, Element::kUint16, 65'535, 65'535), 1);
  EXPECT_EQ(applied(Op::kSum, Element::kInt32, INT32_MAX, 1), INT32_MIN);
  EXPECT_FALSE(Operation(Op::kBitOr, Element::kDouble).defined());
  EXPECT_FALSE(Operation(Op::kReplace, static_cast<Element>(200)).defined());
}

// Single elements take no vector instruction.
TEST(Operation, GivesTheSameBitsForManyElementsAsForEachAlone) {
  std::mt19937_64 random{1};
  for (auto element = Element::kUint8; element <= Element::kDouble;
       element = Element{static_cast<std::uint8_t>(static_cast<int>(element) + 1)}) {
    for (auto op = Op::kSum; op <= Op::kBitXor;
         op = Op{static_cast<std::uint8_t>(static_cast<int>(op) + 1)}) {
      const Operation operation{op, element};
      const std::size_t unit = size_of(element);
      for (std::size_t size = unit; operation.defined() && size <= 208; size += unit) {
        std::vector<std::byte> together(size + 40);
        std::vector<std::byte> operand(size + 40);
        // Zeros are common, for the logical operations. Only the target has NaNs, since either of
        // two may result.
        for (std::byte& byte : together)
          byte = static_cast<std::byte>(random() % 3 == 0 ? random() : random() % 2 * 255);
        for (std::byte& byte : operand)
          byte = static_cast<std::byte>(size % 3 == 0 ? 0 : random() & 0xbf);
        std::vector<std::byte> alone = together;
        const std::size_t start = random() % 32;
        operation.apply({&together[start], size}, &operand[1]);
        for (std::size_t at = 0; at < size; at += unit) {
          operation.apply({&alone[start + at], unit}, &operand[1 + at]);
        }
        ASSERT_EQ(together, alone) << static_cast<int>(op) << " on " << static_cast<int>(element);
      }
    }
  }
}

TEST(FairLock, AWaiterThatBecomesUrgentJoinsTheHoldersOfItsMode) {
  FairLock lock;
  ASSERT_TRUE(lock.request(0, LockMode::kSomeExclusive));
  ASSERT_FALSE(lock.request(1, LockMode::kAllShared));
  ASSERT_FALSE(lock.request(2, LockMode::kSomeExclusive));
  EXPECT_FALSE(lock.urge(1));
  EXPECT_TRUE(lock.urge(2));
  std::vector<int> granted;
  for (int i = 0; i < 2; ++i) lock.release([&](int rank) { granted.push_back(rank); });
  EXPECT_EQ(granted, std::vector{1});
  EXPECT_FALSE(lock.contended());
}

TEST(FairLock, NeverMixesModesAndPassesNobodyOverForLong) {
  constexpr int kRanks = 6;
  sim::for_seeds(50, [](std::uint64_t seed) {
    std::mt19937_64 random{seed};
    FairLock lock;
    std::map<int, LockMode> holding;
    std::map<int, std::pair<LockMode, int>> waiting;  // And how many have passed it.
    const auto grant = [&](int rank) {
      const LockMode mode = waiting.extract(rank).mapped().first;
      for (const auto& [other, held] : holding) {
        EXPECT_TRUE(held == LockMode::kShared && mode == LockMode::kShared);
      }
      holding[rank] = mode;
      for (auto& [other, state] : waiting) EXPECT_LT(++state.second, kRanks * kRanks);
    };
    for (int step = 0; step < 1000; ++step) {
      const auto rank = static_cast<int>(random() % kRanks);
      if (holding.erase(rank) != 0) {
        lock.release(grant);
      } else if (!waiting.contains(rank)) {
        const LockMode mode = random() % 8 == 0 ? LockMode::kExclusive : LockMode::kShared;
        waiting[rank] = {mode, 0};
        if (lock.request(rank, mode)) grant(rank);
      }
      ASSERT_TRUE(waiting.empty() || !holding.empty());
    }
  });
}

// A window on each rank. The test is the program of one at a time, and the others compute.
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

  // Makes a collective call on all ranks: each next one while the one before waits.
  void together(const std::function<void(Window&)>& call, std::size_t rank = 0) {
    Part& part = parts_[rank];
    if (rank + 1 != parts_.size()) part.meanwhile = [&] { together(call, rank + 1); };
    call(*part.window);
    if (part.meanwhile) std::exchange(part.meanwhile, nullptr)();
  }

  Window& operator[](int rank) { return *parts_[rank].window; }
  Members& members(int rank) { return parts_[rank]; }
  Epochs& epochs(int rank) { return parts_[rank].window->epochs(); }
  Service& service(int rank) { return cluster_[rank].worker->one_sided(); }
  std::vector<Word>& memory(int rank) { return parts_[rank].memory; }

 private:
  struct Part final : Members {
    Part(Cluster& all, int own, std::size_t words) : cluster{all}, rank{own}, memory(words) {}

    Peer& peer(int other) noexcept override {
      return cluster[rank].worker->add_peer(cluster[other].worker->card(), false);
    }
    void progress() noexcept override {
      if (meanwhile) return std::exchange(meanwhile, nullptr)();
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

Order put(std::span<const Word> words) {
  return {.op = Op::kReplace, .target = {0, words.size_bytes()}, .operand = layout_of(words)};
}

Order get(std::span<Word> words) {
  return {.target = {0, words.size_bytes()}, .result = layout_of(words)};
}

Order add(std::span<const Word> words, std::span<Word> before = {}) {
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

TEST(Window, FetchesATargetsEntryOnceAndOnlyIfNoSignalHasBroughtIt) {
  Cluster cluster{4};
  Windows unrelated{cluster, 1};
  static_cast<void>(unrelated.service(2).make_window(unrelated.members(2), {}));
  Windows windows{cluster, 2};  // Rank 2 has another number for it than the rest.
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

TEST(RankMap, FindsAllThatWereAddedAndNoOther) {
  struct Object {
    int rank;
  };
  for (const int stride : {1, 3, 1024}) {
    RankMap<Object> map;
    for (int i = 0; i < 1000; ++i) map.add(std::make_unique<Object>(Object{2 * i * stride}));
    for (int i = 0; i < 2000; ++i) {
      const Object* const found = map.find(i * stride);
      ASSERT_EQ(found != nullptr ? found->rank : -1, i % 2 == 0 ? i * stride : -1);
    }
    EXPECT_EQ(map.all().size(), 1000U);
  }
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

// Only a broken origin uses such a key, so the test puts it into the entry of another window.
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
