// Windows, which Open MPI's osc/pt2pt turns into messages of the PML.
#include "test/mpi/harness/case.h"

namespace roceway::mpi_test {
namespace {

MPI_Win expose(const Group& group, void* memory, int size) {
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(memory, size, 1, MPI_INFO_NULL, group.comm, &window);
  return window;
}

PAIR_CASE(one_sided, put_and_get_between_fences) {
  const bool local = pair.peer_is_local();
  const bool nic = has_used_a_nic();
  for (const int size : {kSmall, kMedium, kLarge}) {
    const Buffer exposed{size};
    MPI_Win window = expose(pair, exposed.data(), size);
    const Buffer out = Buffer::filled(size, pair.rank, Shape::kScattered);
    const Buffer in{size};
    const Tally before;
    MPI_Win_fence(0, window);
    MPI_Put(out.data(), out.count(), out.type(), pair.peer, 0, size, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    exposed.expect(size, pair.peer);
    MPI_Get(in.data(), size, MPI_BYTE, pair.peer, 0, size, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    in.expect(size, pair.rank);
    if (!local) {
      before.expect_rise_of_at_least(nic ? "nic_bytes_received" : "bytes_received", 2LL * size);
    }
    MPI_Win_free(&window);
  }
}

WORLD_CASE(one_sided, locked_additions_are_applied_once) {
  const int rounds = scaled(50);
  int total = 0;
  MPI_Win window = expose(world, &total, sizeof total);
  const int one = 1;
  for (int round = 0, last = -1; round < rounds; ++round) {
    int seen = 0;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Fetch_and_op(&one, &seen, MPI_INT, 0, 0, MPI_SUM, window);
    MPI_Accumulate(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, window);
    MPI_Win_unlock(0, window);
    CHECK(seen > last && seen % 2 == 0);
    last = seen;
  }
  MPI_Win_free(&window);
  CHECK_EQ(total, world.rank == 0 ? 2 * rounds * world.size : 0);
}

}  // namespace
}  // namespace roceway::mpi_test
