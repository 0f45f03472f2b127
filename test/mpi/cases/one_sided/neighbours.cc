// Allocated windows whose ranks are all on one host.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <string>

#include "test/mpi/harness/window.h"

namespace roceway::mpi_test {
namespace {

// Every kind of accumulate, on the first word and on those after it. Each word gains 3.
void accumulate_in_every_way(const Window& window, int target, int words) {
  const std::vector<Word> ones(words, 1);
  std::vector<Word> before(words);
  MPI_Datatype all = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(words, MPI_INT64_T, &all);
  MPI_Type_commit(&all);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Accumulate(ones.data(), words, MPI_INT64_T, target, 0, words, MPI_INT64_T, MPI_SUM, window);
  MPI_Raccumulate(ones.data(), words, MPI_INT64_T, target, 0, 1, all, MPI_SUM, window, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Get_accumulate(ones.data(), words, MPI_INT64_T, before.data(), words, MPI_INT64_T, target, 0,
                     words, MPI_INT64_T, MPI_SUM, window);
  MPI_Win_flush(target, window);
  CHECK_LE(2, before.back());
  CHECK_LE(3, window.fetch_and_op(target, 0, MPI_NO_OP));
  CHECK_LE(3, window.compare_and_swap(target, 0, -1, 0));
  MPI_Type_free(&all);
}

WORLD_CASE(one_sided_neighbours, accumulates_and_shared_locks_send_nothing) {
  const int rounds = scaled(300);
  for (const int words : {1, 700, 20'000}) {
    const Context context{"%d words", words};
    const Window window{world, Flavor::kAllocated, words * kWord};
    const Tally before;
    for (int round = 0; round < rounds; ++round) {
      MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
      accumulate_in_every_way(window, 0, words);
      MPI_Win_unlock(0, window);
    }
    before.expect_rise("rma_direct", 5LL * rounds);
    before.expect_rise("rma_signals", 0);
    world.barrier();
    for (int i = 0; world.rank == 0 && i < words; ++i) {
      CHECK_EQ(window.word(i), 3 * rounds * world.size);
    }
  }
}

// Were a get to pass the put before its flush, both ranks could miss the other's.
PAIR_CASE(one_sided_neighbours, a_flush_orders_a_put_before_a_get) {
  const int rounds = scaled(50'000);
  const Window window{pair, Flavor::kAllocated, rounds * kWord};
  std::vector<Word> seen(rounds);
  MPI_Win_lock_all(0, window);
  pair.barrier();
  for (int round = 0; round < rounds; ++round) {
    window.put(pair.rank, round, 1);
    seen[round] = window.get(pair.peer, round);
    // This loop keeps the two ranks in step, for as long as both have a core.
    for (int tries = 0; tries < 20 && window.get(pair.peer, round) == 0;) ++tries;
  }
  MPI_Win_unlock_all(window);
  MPI_Allreduce(MPI_IN_PLACE, seen.data(), rounds, MPI_INT64_T, MPI_SUM, pair.comm);
  CHECK_EQ(std::ranges::count(seen, 0), 0);
}

// MPI_Comm_idup moves on only in Open MPI's own polls, which the keeper does not make.
PAIR_CASE(one_sided_neighbours, a_rank_that_spins_on_a_window_still_polls) {
  const Window window{pair, Flavor::kAllocated, 3 * kWord};
  const std::array<std::function<Word(int)>, 3> ways{
      [&](int index) { return window.get(0, index); },
      [&](int index) {
        MPI_Win_sync(window);
        return window.word(index);
      },
      [&](int index) {
        Word value = 0;
        MPI_Fetch_and_op(nullptr, &value, MPI_INT64_T, 0, index * kWord, MPI_NO_OP, window);
        MPI_Win_flush_local(0, window);
        return value;
      }};
  MPI_Win_lock_all(0, window);
  for (int index = 0; index < 3; ++index) {
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_idup(pair.comm, &copy, &request);
    while (pair.rank == 0 && ways[index](index) == 0) continue;
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (pair.rank == 1) window.put(0, index, 1);
    MPI_Comm_free(&copy);
  }
  MPI_Win_unlock_all(window);
  pair.barrier();
  CHECK_EQ(window.word(2), pair.rank == 0 ? 1 : 0);
}

bool is_stopped(int process) {
  std::string line;
  std::getline(std::ifstream{"/proc/" + std::to_string(process) + "/stat"}, line);
  return line.find(") T ") != std::string::npos;
}

WORLD_CASE(one_sided_stopped, a_target_is_locked_and_accumulated_to) {
  const Window window{world, Flavor::kAllocated, 2 * kWord};
  int target = getpid();
  MPI_Bcast(&target, 1, MPI_INT, 1, world.comm);
  if (world.rank == 0) {
    kill(target, SIGSTOP);
    while (!is_stopped(target)) sleep_seconds(0.001);
    for (const int kind : {MPI_LOCK_SHARED, MPI_LOCK_EXCLUSIVE}) {
      MPI_Win_lock(kind, 1, 0, window);
      accumulate_in_every_way(window, 1, 2);
      MPI_Win_unlock(1, window);
    }
    CHECK(is_stopped(target));
    kill(target, SIGCONT);
  }
  world.barrier();
  CHECK_EQ(window.word(1), world.rank == 1 ? 6 : 0);
}

// Rank 1 dies on reading its operand, while it keeps the others away from the memory of rank 2.
WORLD_CASE(doomed, origin_dies_in_an_accumulate) {
  const Window window{world, Flavor::kAllocated, kWord};
  MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
  window.fetch_and_op(2, 0, MPI_SUM, 1);
  sleep_seconds(0.5);  // The ranks that made the window together check on each other once more.
  world.barrier();
  while (world.rank == 0) window.fetch_and_op(2, 0, MPI_SUM, 1);
  while (world.rank == 2) sleep_seconds(1);
  std::signal(SIGSEGV, [](int /*number*/) { std::raise(SIGKILL); });
  const void* const operand = mmap(nullptr, kWord, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  MPI_Accumulate(operand, 1, MPI_INT64_T, 2, 0, 1, MPI_INT64_T, MPI_SUM, window);
}

// Rank 1 calls `hold`, and dies while rank 0 is in `wait` and the others compute.
template <typename Hold, typename Wait>
void die_before(const Group& world, Flavor flavor, const Hold& hold, const Wait& wait) {
  const Window window{world, flavor, kWord};
  if (world.rank == 1) hold(window);
  world.barrier();
  if (world.rank == 0) wait(window);
  sleep_seconds(0.7);  // By then no packet is unacknowledged, which would show the death.
  if (world.rank == 1) std::raise(SIGKILL);
  for (;;) sleep_seconds(1);
}

void lock_rank_2(MPI_Win window) { MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 2, 0, window); }

WORLD_CASE(doomed, holder_of_a_lock_in_memory_dies) {
  die_before(world, Flavor::kAllocated, lock_rank_2, lock_rank_2);
}

WORLD_CASE(doomed, holder_of_a_lock_dies) {
  die_before(world, Flavor::kCreated, lock_rank_2, lock_rank_2);
}

WORLD_CASE(doomed, holder_of_all_locks_dies) {
  die_before(
      world, Flavor::kCreated, [](MPI_Win window) { MPI_Win_lock_all(0, window); }, lock_rank_2);
}

WORLD_CASE(doomed, partner_of_a_fence_dies) {
  die_before(
      world, Flavor::kCreated, [](MPI_Win) {}, [](MPI_Win window) { MPI_Win_fence(0, window); });
}

WORLD_CASE(doomed, origin_of_an_epoch_dies) {
  die_before(
      world, Flavor::kCreated, [](MPI_Win) {},
      [&](MPI_Win window) {
        MPI_Win_post(Subset{world, {1}}, 0, window);
        MPI_Win_wait(window);
      });
}

}  // namespace
}  // namespace roceway::mpi_test
