// coll/roceway under several threads, and with counts past 2 GiB. Each needs a job of its own.
#include <array>
#include <cstdint>
#include <thread>
#include <vector>

#include "test/mpi/harness/case.h"
#include "test/mpi/harness/forms.h"
#include "test/mpi/harness/ints.h"

namespace roceway::mpi_test {
namespace {

WORLD_CASE(scheduled_threads, each_thread_has_its_communicator) {
  std::array<MPI_Comm, 4> comms{};
  for (MPI_Comm& comm : comms) MPI_Comm_dup(world.comm, &comm);
  const Tally tally;
  std::vector<std::thread> threads;
  threads.reserve(comms.size());
  for (MPI_Comm comm : comms) {
    threads.emplace_back([&world, comm] {
      for (int round = 0; round < scaled(300); ++round) {
        const int count = round % 10 == 0 ? 100'000 : round;
        Ints values = ints(world.rank, world.rank, count);
        CALL(kForms.at(round % kForms.size()), Allreduce, allreduce, MPI_IN_PLACE, values.data(),
             count, MPI_INT, MPI_SUM, comm);
        CHECK(values == ints(0, world.size - 1, count));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  tally.expect_rise("collectives", 4 * scaled(300));
  for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
}

WORLD_CASE(scheduled_huge, sum_and_broadcast_past_2_gib) {
  constexpr int kCount = (1 << 28) + 100'001;
  std::vector<std::uint64_t> values(kCount);
  std::uint64_t* const data = values.data();
  const Tally tally;
  for (int i = 0; i < kCount; i += 500) data[i] = i;
  MPI_Allreduce(MPI_IN_PLACE, data, kCount, MPI_UINT64_T, MPI_SUM, world.comm);
  for (int i = 0; i < kCount; i += 500) {
    CHECK_EQ(data[i], std::int64_t{i} * world.size);
    data[i] = world.rank == 0 ? i + 1 : 0;
  }
  CALL(Form::kNonblocking, Bcast, bcast, data, kCount, MPI_UINT64_T, 0, world.comm);
  for (int i = 0; i < kCount; i += 500) CHECK_EQ(data[i], i + 1);
  tally.expect_rise("collectives", 2);
}

}  // namespace
}  // namespace roceway::mpi_test
