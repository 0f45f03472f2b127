// Communicators that come and go, and intercommunicators.
#include <vector>

#include "test/mpi/harness/case.h"
#include "test/mpi/harness/sanitizers.h"

namespace roceway::mpi_test {
namespace {

void pass_round(const Group& ring, int size, int seed) {
  const Buffer out = Buffer::filled(size, seed + ring.rank);
  MPI_Request send = ring.next().isend(out);
  ring.previous().take(size, seed + ring.previous().peer);
  wait(send);
}

PAIR_CASE(communicators, messages_stay_in_their_own) {
  std::vector<MPI_Comm> copies(static_cast<std::size_t>(scaled(300)));
  int seed = 0;
  for (MPI_Comm& copy : copies) {
    MPI_Comm_dup(pair.comm, &copy);
    Group{copy}.give(kSmall, ++seed);
  }
  for (; !copies.empty(); copies.pop_back()) {
    Group{copies.back()}.with(MPI_ANY_SOURCE).take(kSmall, seed--, MPI_ANY_TAG);
    MPI_Comm_free(&copies.back());
  }
}

WORLD_CASE(communicators, reused_ids_carry_new_ranks) {
  for (int round = 0; round < scaled(100); ++round) {
    const Context context{"round %d", round};
    MPI_Comm comm = MPI_COMM_NULL;
    const int colour = round % 3 == 0 ? world.rank % 2 : 0;
    MPI_Comm_split(world.comm, colour, round % 2 == 0 ? world.rank : -world.rank, &comm);
    pass_round(Group{comm}, kSizes.at(static_cast<std::size_t>(round % 4)), round);
    MPI_Comm_free(&comm);
  }
}

// The rank that dawdles finds its peer's last message of the creation, and the first messages in
// the new communicator, waiting together.
PAIR_CASE(communicators, first_messages_race_the_creation) {
  for (int round = 0; round < scaled(40); ++round) {
    MPI_Comm comm = MPI_COMM_NULL;
    Requests creation(1);
    MPI_Comm_idup(pair.comm, &comm, creation.data());
    if (pair.rank == round % 2) {
      wait_all_idly(creation);
      for (const int size : kSizes) {
        Group{comm}.take(size, round);
      }
    } else {
      wait_all(creation);
      for (const int size : kSizes) {
        Group{comm}.give(size, round);
      }
    }
    MPI_Comm_free(&comm);
  }
}

PAIR_CASE(communicators, pending_requests_outlive_the_handle) {
  for (const int size : kSizes) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(pair.comm, &comm);
    Buffer in{size};
    const Buffer out = Buffer::filled(size, 1);
    if (pair.rank == 1) {
      pair.await_signal();
    }
    Requests requests{Group{comm}.irecv(in), Group{comm}.isend(out)};
    MPI_Comm_free(&comm);
    if (pair.rank == 0) {
      pair.signal();
    }
    wait_all(requests);
    in.expect(size, 1);
  }
}

// In a job of four the groups have one rank and three, so that local and remote ranks differ.
WORLD_CASE(communicators, intercommunicator_addresses_the_remote_group) {
  const bool alone = world.rank == world.size - 1;
  MPI_Comm local = MPI_COMM_NULL;
  MPI_Comm inter = MPI_COMM_NULL;
  MPI_Comm_split(world.comm, alone ? 1 : 0, world.rank, &local);
  {
    const IgnoredLeaks ignored;  // Open MPI leaks a name whenever it adds ranks to a PML.
    MPI_Intercomm_create(local, 0, world.comm, alone ? 0 : world.size - 1, 9, &inter);
  }
  const Group across{inter};
  const int remote_size = alone ? world.size - 1 : 1;
  for (int remote = 0; remote < remote_size; ++remote) {
    for (const int size : kSizes) {
      across.with(remote).exchange(size, size);
    }
    across.with(remote).give(kSmall, 1, 1);
    CHECK_EQ(across.with(MPI_ANY_SOURCE).take(kSmall, 1, 1).MPI_SOURCE, remote);
  }

  const int one = 1;
  int counted = 0;
  MPI_Allreduce(&one, &counted, 1, MPI_INT, MPI_SUM, inter);
  CHECK_EQ(counted, remote_size);

  MPI_Comm merged = MPI_COMM_NULL;
  MPI_Intercomm_merge(inter, alone ? 0 : 1, &merged);
  CHECK_EQ(Group{merged}.rank, (world.rank + 1) % world.size);
  pass_round(Group{merged}, kLarge, 2);
  MPI_Comm_free(&merged);
  MPI_Comm_free(&inter);
  MPI_Comm_free(&local);
}

}  // namespace
}  // namespace roceway::mpi_test
