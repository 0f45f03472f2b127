// What is counted between ranks that have a NIC. Only the tests of test/nic run these.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <vector>

#include "test/mpi/harness/case.h"
#include "test/mpi/harness/system_calls.h"

namespace roceway::mpi_test {
namespace {

// Returns how long the round trip took, in seconds.
double round_trip(const Group& pair) {
  const double start = MPI_Wtime();
  long word = 0;
  if (pair.rank == 0) MPI_Send(&word, 1, MPI_LONG, pair.peer, 0, pair.comm);
  MPI_Recv(&word, 1, MPI_LONG, pair.peer, 0, pair.comm, MPI_STATUS_IGNORE);
  if (pair.rank == 1) MPI_Send(&word, 1, MPI_LONG, pair.peer, 0, pair.comm);
  return MPI_Wtime() - start;
}

void await_queue_pairs(const Group& world, int on_rank_0) {
  for (int ready = 0; ready == 0;) {
    ready = counter("rc_connections") >= (world.rank == 0 ? on_rank_0 : 1) ? 1 : 0;
    for (int rank = 1; rank < world.size; ++rank) {
      if (world.rank == 0 || world.rank == rank) world.with(rank - world.rank).exchange(8, 0);
    }
    MPI_Allreduce(MPI_IN_PLACE, &ready, 1, MPI_INT, MPI_MIN, world.comm);
  }
}

// Polls in ten steps, so that a rank that loses its processor meanwhile polls as often.
void poll_for_a_millisecond(const Group& pair) {
  for (int step = 0; step < 10; ++step) {
    const double end = MPI_Wtime() + 100e-6;
    for (int polls = 0, found = 0; polls < 32 || MPI_Wtime() < end; ++polls) {
      MPI_Iprobe(pair.peer, 1, pair.comm, &found, MPI_STATUS_IGNORE);
    }
  }
}

void expect_no_system_call(const Group& pair, int trips) {
  // A peer that has not run for so long is pinged, through the engine too, and its keeper steps in.
  constexpr double kStall = 0.05;
  std::map<int, long> calls;
  for (double longest = kStall; longest >= kStall;) {
    poll_for_a_millisecond(pair);
    take_system_calls();
    longest = 0;
    for (int trip = 0; trip < trips; ++trip) longest = std::max(longest, round_trip(pair));
    calls = take_system_calls();
    if (calls.empty()) longest = 0;
    MPI_Allreduce(MPI_IN_PLACE, &longest, 1, MPI_DOUBLE, MPI_MAX, pair.comm);
    if (longest >= kStall)
      std::printf("a rank did not run for %.0f ms, so once more\n", 1e3 * longest);
  }
  for (const auto& [number, count] : calls) std::printf("%ld of system call %d\n", count, number);
  CHECK(calls.empty());
}

// This is the job's first case.
WORLD_CASE(nic_costs, round_trips_make_no_system_call) {
  start_counting_system_calls();
  await_queue_pairs(world, 1);
  expect_no_system_call(world, 10'000);
  // The kernel's notice of a link is read, and does not keep the polls awake.
  if (world.rank == 0) CHECK_EQ(std::system("ip link add test-notice type dummy"), 0);
  world.barrier();
  for (int trip = 0; trip < 1000; ++trip) round_trip(world);
  expect_no_system_call(world, 1000);
}

// The kernel's count of RNR NAKs, for all ranks.
long long rnr_naks() {
  sleep_seconds(0.02);  // The kernel keeps a reading for 10 ms.
  long long count = -1;
  std::ifstream{"/sys/class/infiniband/rxe0/ports/1/hw_counters/rcvd_rnr_err"} >> count;
  CHECK_LE(0, count);
  return count;
}

WORLD_CASE(nic_costs, bursts_to_a_slow_receiver_draw_no_rnr_nak) {
  constexpr int kBurst = 1000;
  await_queue_pairs(world, world.size - 1);
  const long long before = rnr_naks();
  world.barrier();
  if (world.rank == 0) sleep_seconds(0.3);
  for (int i = 0; i < kBurst; ++i) {
    const int size = i % 100 == 0 ? kMedium : kSmall;
    if (world.rank != 0) world.with(0).give(size, i);
    for (int rank = 1; world.rank == 0 && rank < world.size; ++rank) world.with(rank).take(size, i);
    if (world.rank == 0) sleep_seconds(100e-6);
  }
  world.barrier();
  CHECK_EQ(rnr_naks() - before, 0);
}

// This is the job's first case, so nothing is registered yet.
WORLD_CASE(nic_costs, send_from_a_registered_buffer_is_not_copied) {
  constexpr int kSize = 50'000;
  await_queue_pairs(world, world.size - 1);
  if (world.rank == 1) {
    for (int i = 0; i < 4; ++i) {
      std::vector<int> words(kSize / 4);
      MPI_Recv(words.data(), kSize / 4, MPI_INT, 0, 0, world.comm, MPI_STATUS_IGNORE);
      CHECK_EQ(std::ranges::count(words, i), words.size());
    }
  }
  if (world.rank != 0) return;
  std::vector<int> words(kSize / 4);
  MPI_Request persistent = MPI_REQUEST_NULL;
  MPI_Send_init(words.data(), kSize / 4, MPI_INT, 1, 0, world.comm, &persistent);
  const Tally before;
  // Only the persistent send registers the buffer, and the last send finds it registered.
  for (int i = 0; i < 4; ++i) {
    std::ranges::fill(words, i);
    MPI_Request request = persistent;
    if (i % 3 == 0) {
      MPI_Isend(words.data(), kSize / 4, MPI_INT, 1, 0, world.comm, &request);
    } else {
      MPI_Start(&request);
    }
    wait(request);
    before.expect_rise("sends_zero_copy", i);
  }
  before.expect_rise("registration_hits", 2);
  MPI_Request_free(&persistent);
}

// The hosts' rail is a bond of two.
WORLD_CASE(nic_costs, large_puts_get_a_queue_pair_for_each_port) {
  std::vector<char> source(kMiB, 1);
  std::vector<char> target(kMiB);
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(target.data(), kMiB, 1, MPI_INFO_NULL, world.comm, &window);
  for (int i = 0; i < 16; ++i) {
    MPI_Win_fence(0, window);
    if (world.rank == 0) MPI_Put(source.data(), kMiB, MPI_CHAR, 1, 0, kMiB, MPI_CHAR, window);
  }
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
  CHECK_EQ(counter("rc_connections"), 2);
  CHECK(world.rank == 0 || target == source);
}

}  // namespace
}  // namespace roceway::mpi_test
