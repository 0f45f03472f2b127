// The kinds of epoch, with all ranks and with threads contending.
#include <thread>
#include <utility>

#include "test/mpi/harness/window.h"

namespace roceway::mpi_test {
namespace {

std::vector<int> others(const Group& world) {
  std::vector<int> ranks;
  for (int distance = 1; distance < world.size; ++distance) {
    ranks.push_back((world.rank + distance) % world.size);
  }
  return ranks;
}

// Each rank writes the round into its own word of every other rank.
void put_to_others(const Group& world, const Window& window, const Word& round) {
  for (const int target : others(world)) {
    MPI_Put(&round, 1, MPI_INT64_T, target, window.at(target, world.rank * kWord), 1, MPI_INT64_T,
            window);
  }
}

// Checks the words and wipes them, which shows up a put that comes before its epoch.
void expect_from_others(const Group& world, const Window& window, Word round) {
  for (const int origin : others(world)) {
    CHECK_EQ(std::exchange(window.word(origin), -1), round);
  }
}

WORLD_CASE(one_sided, fences_separate_rounds) {
  const Window window{world, Flavor::kAllocated, world.size * kWord};
  for (Word round = 1; round <= scaled(100); ++round) {
    MPI_Win_fence(round % 2 == 0 ? MPI_MODE_NOPRECEDE : 0, window);
    put_to_others(world, window, round);
    MPI_Win_fence(round % 3 == 0 ? MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOSUCCEED : 0,
                  window);
    expect_from_others(world, window, round);
  }
}

WORLD_CASE(one_sided, post_and_start_separate_rounds) {
  const Window window{world, Flavor::kCreated, world.size * kWord};
  const Subset group{world, others(world)};
  for (Word round = 1; round <= scaled(120); ++round) {
    const int assertion = round % 3 == 0 ? MPI_MODE_NOCHECK : 0;
    const bool idle = round % 4 == 0;
    MPI_Win_post(group, assertion, window);
    if (assertion != 0) {
      world.barrier();
    }
    MPI_Win_start(group, assertion, window);
    if (!idle) {
      put_to_others(world, window, round);
    }
    MPI_Win_complete(window);
    for (int ended = 0; round % 2 == 0 && ended == 0;) {
      MPI_Win_test(window, &ended);
    }
    if (round % 2 != 0) {
      MPI_Win_wait(window);
    }
    expect_from_others(world, window, idle ? -1 : round);
  }
}

PAIR_CASE(one_sided, an_access_waits_for_the_post_and_the_wait_for_the_complete) {
  const Window window{pair, Flavor::kAllocated, kWord};
  const Subset peer{pair, {pair.peer}};
  const Word value = 9;
  if (pair.rank == 0) {
    MPI_Win_start(peer, 0, window);
    MPI_Put(&value, 1, MPI_INT64_T, 1, 0, 1, MPI_INT64_T, window);
    pair.await_signal();
    MPI_Win_complete(window);
    return;
  }
  sleep_seconds(0.02);
  CHECK_EQ(window.word(0), 0);
  MPI_Win_post(peer, 0, window);
  int ended = 1;
  MPI_Win_test(window, &ended);
  CHECK_EQ(ended, 0);
  pair.signal();
  MPI_Win_wait(window);
  CHECK_EQ(window.word(0), value);
}

// A writer makes two words differ for a while. Nobody else may see that, or lose its increment.
WORLD_CASE(one_sided, exclusive_locks_exclude_all_other_kinds) {
  const int rounds = scaled(150);
  for (const Flavor flavor : kFlavors) {
    const Window window{world, flavor, 2 * kWord};
    Random random{static_cast<std::uint64_t>(options().seed * 100 + world.rank)};
    std::array<Word, 2> writes{};
    for (int round = 0; round < rounds; ++round) {
      const int target = random.below(2);
      const int kind = random.below(3);
      if (kind == 0) {
        MPI_Win_lock_all(0, window);
      } else {
        MPI_Win_lock(kind == 1 ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, target, 0, window);
      }
      const Word value = window.get(target, 0);
      if (kind == 2) {
        window.put(target, 0, value + 1);
      }
      CHECK_EQ(window.get(target, 1), value);
      if (kind == 2) {
        window.put(target, 1, value + 1);
        ++writes[target];
      }
      if (kind == 0) {
        MPI_Win_unlock_all(window);
      } else {
        MPI_Win_unlock(target, window);
      }
    }
    MPI_Allreduce(MPI_IN_PLACE, writes.data(), 2, MPI_INT64_T, MPI_SUM, world.comm);
    CHECK_EQ(window.word(1), world.rank < 2 ? writes[world.rank] : 0);
  }
}

// Locks that are taken in the order of the ranks must not deadlock, whatever their kinds.
void take_several_locks_at_once(const Group& world, Flavor flavor) {
  const Window window{world, flavor, kWord};
  Random random{static_cast<std::uint64_t>(options().seed * 100 + world.rank)};
  const int rounds = scaled(100);
  for (int round = 0; round < rounds; ++round) {
    const bool all = random.below(3) == 0;
    for (int target = 0; target < 2 && !all; ++target) {
      MPI_Win_lock(random.below(2) == 0 ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, target, 0, window);
    }
    if (all) {
      MPI_Win_lock_all(0, window);
    }
    window.fetch_and_op(1, 0, MPI_SUM, 1);
    if (all) {
      MPI_Win_unlock_all(window);
    } else {
      MPI_Win_unlock(0, window);
      MPI_Win_unlock(1, window);
    }
  }
  world.barrier();
  CHECK_EQ(window.word(0), world.rank == 1 ? rounds * world.size : 0);
}

WORLD_CASE(one_sided, several_locks_at_once_do_not_deadlock) {
  take_several_locks_at_once(world, Flavor::kCreated);
  take_several_locks_at_once(world, Flavor::kAllocated);
}

PAIR_CASE(one_sided, sync_shows_what_a_peer_has_flushed) {
  const Window window{pair, Flavor::kAllocated, 2 * kWord};
  MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
  window.word(0) = 40 + pair.rank;
  MPI_Win_sync(window);
  pair.barrier();
  window.put(pair.peer, 1, window.get(pair.peer, 0));
  pair.barrier();
  MPI_Win_sync(window);
  CHECK_EQ(window.word(1), 40 + pair.rank);
  MPI_Win_unlock_all(window);
}

WORLD_CASE(one_sided, lock_all_talks_to_one_rank_and_only_once) {
  const Window window{world, Flavor::kCreated, kWord};
  const Tally before;
  for (int round = 0; round < 5; ++round) {
    MPI_Win_lock_all(0, window);
    MPI_Win_flush_all(window);
    MPI_Win_unlock_all(window);
  }
  if (world.rank != 0) {
    before.expect_rise("rma_signals", 1);
  }
}

// A reader leaves only when another has come in, or has been kept out for some time. So with a lock
// that let readers pass a writer, the lock would never be free.
WORLD_CASE(one_sided_contention, readers_do_not_starve_a_writer) {
  CHECK_LE(3, world.size);
  for (const auto& [all, flavor] : {std::pair{false, Flavor::kCreated},
                                    {true, Flavor::kCreated},
                                    {false, Flavor::kAllocated}}) {
    const Window data{world, flavor, kWord};
    const Window entries{world, Flavor::kCreated, kWord};
    MPI_Win_lock_all(0, entries);
    if (world.rank == 1) {
      while (entries.fetch_and_op(0, 0, MPI_NO_OP) < 2 * Word{world.size}) {
      }
      MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, data);
      data.put(0, 0, 1);
      MPI_Win_unlock(0, data);
    }
    for (bool written = world.rank == 1; !written;) {
      if (all) {
        MPI_Win_lock_all(0, data);
      } else {
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, data);
      }
      const Word own = entries.fetch_and_op(0, 0, MPI_SUM, 1) + 1;
      written = data.get(0, 0) != 0;
      const double limit = MPI_Wtime() + 0.2;
      while (!written && entries.fetch_and_op(0, 0, MPI_NO_OP) == own && MPI_Wtime() < limit) {
      }
      if (all) {
        MPI_Win_unlock_all(data);
      } else {
        MPI_Win_unlock(0, data);
      }
    }
    MPI_Win_unlock_all(entries);
  }
}

void on_threads(int count, const std::function<void(int)>& body) {
  CHECK(options().thread_multiple);
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int index = 0; index < count; ++index) {
    threads.emplace_back(body, index);
  }
}

WORLD_CASE(one_sided_threads, threads_share_one_epoch) {
  constexpr int kThreads = 3;
  constexpr int kWords = 1200;
  const int rounds = scaled(100);
  for (const Flavor flavor : kFlavors) {
    const Window window{world, flavor, (1 + kThreads * kWords) * kWord};
    window.in_ring(Epoch::kLockAll, [&](int target) {
      on_threads(kThreads, [&](int thread) {
        const MPI_Aint place = window.at(target, (1 + thread * kWords) * kWord);
        for (int round = 0; round < rounds; ++round) {
          const int count = round % 2 == 0 ? 1 : kWords;
          const std::vector<Word> out(count, round * kThreads + thread);
          std::vector<Word> in(count);
          MPI_Put(out.data(), count, MPI_INT64_T, target, place, count, MPI_INT64_T, window);
          MPI_Win_flush_all(window);
          MPI_Request request = MPI_REQUEST_NULL;
          MPI_Rget(in.data(), count, MPI_INT64_T, target, place, count, MPI_INT64_T, window,
                   &request);
          window.fetch_and_op(0, 0, MPI_SUM, 1);
          wait(request);
          CHECK(in == out);
        }
      });
    });
    CHECK_EQ(window.word(0), world.rank == 0 ? rounds * kThreads * world.size : 0);
  }
}

WORLD_CASE(one_sided_threads, threads_lock_a_target_each) {
  const int rounds = scaled(100);
  const Window window{world, Flavor::kCreated, kWord};
  on_threads(world.size, [&](int target) {
    for (int round = 0; round < rounds; ++round) {
      MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window);
      window.put(target, 0, window.get(target, 0) + 1);
      MPI_Win_unlock(target, window);
    }
  });
  world.barrier();
  CHECK_EQ(window.word(0), rounds * world.size);
}

WORLD_CASE(one_sided_threads, threads_fence_a_window_each) {
  const std::array windows{Window{world, Flavor::kCreated, world.size * kWord},
                           Window{world, Flavor::kAllocated, world.size * kWord}};
  on_threads(2, [&](int thread) {
    for (Word round = 1; round <= scaled(50); ++round) {
      MPI_Win_fence(0, windows[thread]);
      put_to_others(world, windows[thread], round);
      MPI_Win_fence(0, windows[thread]);
      expect_from_others(world, windows[thread], round);
    }
  });
}

}  // namespace
}  // namespace roceway::mpi_test
