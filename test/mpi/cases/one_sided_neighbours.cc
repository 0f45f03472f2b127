// Allocated windows whose ranks are all on one host.
#include <sys/mman.h>
#include <unistd.h>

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
  world.barrier();
  while (world.rank == 0) window.fetch_and_op(2, 0, MPI_SUM, 1);
  while (world.rank == 2) sleep_seconds(1);
  std::signal(SIGSEGV, [](int /*number*/) { std::raise(SIGKILL); });
  const void* const operand = mmap(nullptr, kWord, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  MPI_Accumulate(operand, 1, MPI_INT64_T, 2, 0, 1, MPI_INT64_T, MPI_SUM, window);
}

}  // namespace
}  // namespace roceway::mpi_test
