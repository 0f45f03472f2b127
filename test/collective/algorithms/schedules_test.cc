#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <string>

#include "base/random.h"
#include "test/collective/world.h"

namespace roceway::collective {
namespace {

using Rank = World::Rank;

const Kernel kSum =
    protocol::rma::Operation{protocol::rma::Op::kSum, protocol::rma::Element::kUint64}.kernel();

std::uint64_t weight(int rank) { return mix(rank + 1) | 1; }

// Words `first` to `first + count` of the input of a rank of that weight, or of a sum of such.
Words words(std::uint64_t weight, std::size_t count, std::size_t first = 0) {
  Words all(count);
  std::uint64_t* const data = all.data();
  for (std::size_t i = 0; i < count; ++i) data[i] = weight * (first + i + 1);
  return all;
}

Placement blocks_of(int hosts, int each) {
  std::vector<std::uint64_t> keys(static_cast<std::size_t>(hosts) * each);
  for (std::size_t rank = 0; rank < keys.size(); ++rank) keys[rank] = rank / each;
  return Placement{keys};
}

// One collective after another on a placement, with sizes of about `count` words.
class Trial {
 public:
  Trial(const Placement& placement, std::uint64_t seed)
      : size_{placement.ranks()}, random_{seed}, world_{placement, seed} {
    for (int rank = 0; rank < size_; ++rank) all_weights_ += weight(rank);
  }

  [[nodiscard]] const Traffic& traffic() const { return world_.traffic; }

  // Unless this is set, the seed decides whether blocks have one size.
  bool has_even_blocks = false;

  void barrier() {
    SCOPED_TRACE("barrier");
    world_.run([](MutableBytes, const std::byte*) {},
               [](Member self, Rank& rank) { add_barrier(rank.schedule, self); });
  }

  void broadcast(std::size_t count) {
    const int root = any_rank();
    SCOPED_TRACE("broadcast of " + std::to_string(count) + " from " + std::to_string(root));
    const Words data = words(weight(root), count);
    world_.run(nullptr, [&](Member self, Rank& rank) {
      if (self.rank == root) {
        rank.input = data;
      } else {
        rank.output.resize(count);
      }
      add_broadcast(rank.schedule, self, count * kWord, root);
    });
    expect([&](int rank) { return rank == root ? Words{} : data; });
  }

  void reduce(std::size_t count) {
    const int root = any_rank();
    const bool in_place = toss();
    SCOPED_TRACE("reduce of " + std::to_string(count) + " to " + std::to_string(root));
    world_.run(kSum, [&](Member self, Rank& rank) {
      give(rank, self, count, self.rank == root ? count : 0, in_place && self.rank == root);
      add_reduce(rank.schedule, self, {count * kWord, kWord, rank.in_place}, root);
    });
    expect([&](int rank) { return words(all_weights_, rank == root ? count : 0); });
  }

  void allreduce(std::size_t count) {
    SCOPED_TRACE("allreduce of " + std::to_string(count));
    run_allreduce(kSum, count, toss());
    const Words sum = words(all_weights_, count);
    expect([&](int /*rank*/) -> const Words& { return sum; });
  }

  const std::vector<Rank>& run_allreduce(Kernel kernel, std::size_t count, bool in_place) {
    world_.run(kernel, [&](Member self, Rank& rank) {
      give(rank, self, count, count, in_place);
      add_allreduce(rank.schedule, self, {count * kWord, kWord, in_place});
    });
    return world_.ranks;
  }

  void reduce_scatter(std::size_t count) {
    SCOPED_TRACE("reduce-scatter of " + std::to_string(count));
    const std::vector<Block> blocks = divide(count);
    const std::size_t total = (blocks.back().offset + blocks.back().size) / kWord;
    const bool in_place = toss();
    world_.run(kSum, [&](Member self, Rank& rank) {
      give(rank, self, total, blocks[self.rank].size / kWord, in_place);
      add_reduce_scatter(rank.schedule, self, {total * kWord, kWord, in_place}, blocks);
    });
    for (int rank = 0; rank < size_; ++rank) {
      world_.ranks[rank].output.resize(blocks[rank].size / kWord);
    }
    expect([&](int rank) {
      return words(all_weights_, blocks[rank].size / kWord, blocks[rank].offset / kWord);
    });
  }

  // The blocks lie in the reverse order of their ranks.
  void allgather(std::size_t count) {
    SCOPED_TRACE("allgather of " + std::to_string(count));
    std::vector<Block> blocks = divide(count);
    std::ranges::reverse(blocks);
    Words all;
    for (int rank = size_ - 1; rank >= 0; --rank) {
      const Words own = words(weight(rank), blocks[rank].size / kWord);
      all.insert(all.end(), own.begin(), own.end());
    }
    world_.run(nullptr, [&](Member self, Rank& rank) {
      give(rank, self, blocks[self.rank].size / kWord, all.size(), false);
      add_allgather(rank.schedule, self, blocks);
    });
    expect([&](int /*rank*/) -> const Words& { return all; });
  }

  void alltoall(std::size_t count) {
    SCOPED_TRACE("all-to-all of " + std::to_string(count));
    const bool in_place = toss();
    world_.run(nullptr, [&](Member self, Rank& rank) {
      give(rank, self, count * size_, count * size_, in_place);
      add_alltoall(rank.schedule, self, count * kWord);
    });
    expect([&](int to) {
      Words all(count * size_);
      for (std::size_t i = 0; i < all.size(); ++i) {
        all[i] = weight(static_cast<int>(i / count)) * (to * count + i % count + 1);
      }
      return all;
    });
  }

  // Each pair has a size of its own, and some have none. The seed decides for each rank whether it
  // is in place.
  void direct_alltoall(std::size_t most) {
    SCOPED_TRACE("direct all-to-all of up to " + std::to_string(most));
    const std::uint64_t salt = random_();
    const auto count_of = [&](int a, int b) {
      return mix(salt + weight(a) * weight(b)) % 3 * most / 2;
    };
    const auto row = [&](int own, bool sent) {
      Words all;
      for (int peer = 0; peer < size_; ++peer) {
        const Words block =
            words(weight(sent ? own : peer), count_of(own, peer), sent ? peer : own);
        all.insert(all.end(), block.begin(), block.end());
      }
      return all;
    };
    world_.run(nullptr, [&](Member self, Rank& rank) {
      std::vector<Block> blocks;
      for (int peer = 0; peer < size_; ++peer) {
        blocks.push_back({static_cast<std::ptrdiff_t>(rank.output.size() * kWord),
                          count_of(self.rank, peer) * kWord});
        rank.output.resize(rank.output.size() + count_of(self.rank, peer));
      }
      rank.in_place = toss();
      (rank.in_place ? rank.output : rank.input) = row(self.rank, true);
      add_direct_alltoall(rank.schedule, self, blocks, blocks, rank.in_place);
      EXPECT_LE(rank.schedule.scratch_size(), std::max(std::size_t{4} << 20, most * kWord) + 64);
    });
    expect([&](int rank) { return row(rank, false); });
  }

  void all_but_alltoall(std::size_t count) {
    broadcast(count);
    reduce(count);
    allreduce(count);
    reduce_scatter(count);
    allgather(count);
  }

 private:
  bool toss() { return random_() % 2 == 0; }
  int any_rank() { return static_cast<int>(random_() % size_); }

  // Blocks of one size, or of any size with some that are empty.
  std::vector<Block> divide(std::size_t count) {
    const std::size_t mean = (count + size_ - 1) / size_;
    const bool even = toss() || has_even_blocks;
    std::vector<Block> blocks;
    std::ptrdiff_t offset = 0;
    for (int rank = 0; rank < size_; ++rank) {
      const std::size_t size = even ? mean : toss() ? 0 : random_() % (4 * mean);
      blocks.push_back({offset, size * kWord});
      offset += static_cast<std::ptrdiff_t>(size * kWord);
    }
    return blocks;
  }

  static void give(Rank& rank, Member self, std::size_t in, std::size_t out, bool in_place) {
    rank.in_place = in_place;
    rank.output.resize(out);
    (in_place ? rank.output : rank.input) = words(weight(self.rank), in);
  }

  template <typename Expected>
  void expect(Expected expected) const {
    for (int rank = 0; rank < size_; ++rank) {
      ASSERT_TRUE(world_.ranks[rank].output == expected(rank)) << "rank " << rank;
    }
  }

  int size_;
  std::mt19937_64 random_;
  World world_;
  std::uint64_t all_weights_ = 0;
};

// Runs `body` on placements that take turns: in blocks, in a cycle, at random, and with one rank
// alone on its host.
template <typename Body>
void for_placements(int ranks, std::uint64_t count, Body body) {
  for (std::uint64_t turn = 0; turn < count && !testing::Test::HasFailure(); ++turn) {
    const std::uint64_t seed = ranks * 1001 + turn;
    std::mt19937_64 random{seed};
    const std::uint64_t hosts = 1 + random() % (random() % 2 == 0 ? ranks : 6);
    std::vector<std::uint64_t> keys;
    std::string text;
    for (std::uint64_t rank = 0; rank < static_cast<std::uint64_t>(ranks); ++rank) {
      const std::array choices{rank * hosts / ranks, rank % hosts, random() % hosts,
                               rank == 1 ? hosts : rank % hosts};
      keys.push_back(choices.at(seed % choices.size()));
      text += ' ' + std::to_string(keys.back());
    }
    SCOPED_TRACE("seed " + std::to_string(seed) + ", hosts" + text);
    const Placement placement{keys};
    Trial trial{placement, seed};
    body(trial, random);
  }
}

// PLACEMENTS in the environment asks for more placements of each size.
std::uint64_t placements(std::uint64_t usual) {
  const char* const given = std::getenv("PLACEMENTS");
  return given != nullptr ? std::stoull(given) : usual;
}

TEST(Schedules, AreRightForEverySizeUpTo130) {
  for (int ranks = 2; ranks <= 130; ++ranks) {
    for_placements(ranks, placements(1), [](Trial& trial, std::mt19937_64& random) {
      trial.barrier();
      trial.all_but_alltoall(1 + random() % 40);
      trial.alltoall(1 + random() % 2);
      trial.direct_alltoall(2);
    });
  }
}

TEST(Schedules, AreRightForEveryPartitionOfSixRanks) {
  std::vector<std::uint64_t> keys(6);
  // Each key is at most one more than any before it, which lists each partition once.
  const auto fill = [&](const auto& self, std::size_t rank, std::uint64_t hosts) -> void {
    for (std::uint64_t key = 0; key <= hosts && !HasFailure(); ++key) {
      keys[rank] = key;
      if (rank + 1 < keys.size()) {
        self(self, rank + 1, std::max(hosts, key + 1));
        continue;
      }
      SCOPED_TRACE(testing::PrintToString(keys));
      const Placement placement{keys};
      Trial trial{placement, key};
      for (const std::size_t count : {1, 5000}) trial.all_but_alltoall(count);
      trial.alltoall(3);
    }
  };
  fill(fill, 0, 0);
}

TEST(Schedules, AreRightWhenRanksShareTheWork) {
  for (int ranks = 2; ranks <= 130; ranks += 1 + ranks / 2) {
    for_placements(ranks, placements(1), [&](Trial& trial, std::mt19937_64& random) {
      trial.all_but_alltoall(2000 + random() % 20'000);
      trial.reduce_scatter(2500 * ranks);
      trial.alltoall(1 + 2000 / ranks);
    });
  }
}

TEST(Schedules, AreRightAsPipelines) {
  for (int ranks = 2; ranks <= 6; ++ranks) {
    for_placements(ranks, placements(2), [](Trial& trial, std::mt19937_64& random) {
      trial.all_but_alltoall(200'000 + random() % 300'000);
    });
  }
  // Long enough for the memory of a segment to be used again.
  for (const Placement& placement : {blocks_of(3, 1), blocks_of(2, 2)}) {
    Trial trial{placement, 1};
    trial.has_even_blocks = true;
    trial.reduce(1'200'001);
    trial.allreduce(1'200'001);
    trial.reduce_scatter(300'001 * placement.ranks());
    for (const std::size_t most : {200'000, 600'000}) trial.direct_alltoall(most);
  }
}

TEST(Schedules, HoldEveryRankInABarrierUntilAllHaveEntered) {
  // A barrier is the reduction of one byte, with a kernel that does nothing.
  const Placement placement = blocks_of(5, 3);
  for (int rank = 0; rank < placement.ranks(); ++rank) {
    Schedule barrier;
    Schedule sum;
    add_barrier(barrier, {placement, rank});
    add_allreduce(sum, {placement, rank}, {1, 1, true});
    EXPECT_TRUE(std::ranges::equal(barrier.steps(), sum.steps(), [](const Step& a, const Step& b) {
      return a.kind == b.kind && a.peer == b.peer;
    }));
  }
}

// The kernel neither commutes nor associates, so any other order gives other bits.
TEST(Schedules, GiveAllRanksTheSameBitsWhateverTheTiming) {
  const Kernel ordered = [](MutableBytes target, const std::byte* operand) {
    for (std::size_t at = 0; at < target.size(); at += kWord) {
      std::array<std::uint64_t, 2> pair{};
      std::memcpy(&pair[0], &target[at], kWord);
      std::memcpy(&pair[1], operand + at, kWord);
      pair[0] = pair[0] * 31 + pair[1] * 7;
      std::memcpy(&target[at], &pair[0], kWord);
    }
  };
  for (const int ranks : {2, 3, 6, 7, 12, 23}) {
    for_placements(ranks, 4, [&](Trial& trial, std::mt19937_64& random) {
      for (const std::size_t count : {1, 700, 9000}) {
        const bool in_place = random() % 2 == 0;
        const Words first = trial.run_allreduce(ordered, count, in_place).front().output;
        for (const Rank& rank : trial.run_allreduce(ordered, count, in_place)) {
          ASSERT_TRUE(rank.output == first) << count << " words";
        }
      }
    });
  }
}

TEST(Schedules, SendTwiceTheDataFromEachHostAndSpreadThatOverItsRanks) {
  constexpr std::size_t kSize = std::size_t{1} << 20;
  const Placement placement = blocks_of(5, 4);
  Trial trial{placement, 1};
  trial.allreduce(kSize / kWord);
  EXPECT_LE(trial.traffic().most_by_a_host, 2 * kSize);
  EXPECT_LE(trial.traffic().most_by_a_rank, 2 * kSize / 4);
}

TEST(Schedules, GatherSmallBlocksInFewRoundsWhateverTheirSum) {
  const Placement placement = blocks_of(32, 2);
  Trial trial{placement, 1};
  trial.has_even_blocks = true;
  trial.allgather(64 * 200);
  EXPECT_EQ(trial.traffic().rounds, 5U);
}

// The figures are in the XML file.
TEST(Schedules, TakeFewPacketsAndRoundsAtAThousandRanks) {
  const Placement placement = blocks_of(125, 8);
  Trial trial{placement, 1};
  const auto expect_at_most = [&](const std::string& name, std::size_t packets,
                                  std::size_t rounds) {
    RecordProperty(name + " packets", std::to_string(trial.traffic().packets));
    RecordProperty(name + " rounds", std::to_string(trial.traffic().rounds));
    EXPECT_LE(trial.traffic().packets, packets) << name;
    EXPECT_LE(trial.traffic().rounds, rounds) << name;
  };
  trial.barrier();
  expect_at_most("barrier", 1000, 7);
  trial.allreduce(1);
  expect_at_most("allreduce", 1000, 7);
  trial.reduce(1);
  expect_at_most("reduce", 124, 7);
  trial.broadcast(1);
  expect_at_most("broadcast", 124, 7);
  trial.alltoall(1);
  expect_at_most("alltoall", 125 * 124, 1);
  trial.has_even_blocks = true;
  trial.reduce_scatter(1000);
  expect_at_most("reduce-scatter", 8000, 13);
  trial.allgather(1000);
  expect_at_most("allgather", 1500, 7);
}

}  // namespace
}  // namespace roceway::collective
