// MPI_Cancel.
#include "test/mpi/harness/case.h"

namespace roceway::mpi_test {
namespace {

bool was_cancelled(const MPI_Status& status) {
  int cancelled = 0;
  MPI_Test_cancelled(&status, &cancelled);
  return cancelled != 0;
}

bool cancel(MPI_Request& request) {
  MPI_Cancel(&request);
  return was_cancelled(wait(request));
}

PAIR_CASE(cancel, cancelled_receive_takes_no_message) {
  for (const int source : {pair.peer, MPI_ANY_SOURCE}) {
    for (const int tag : {0, MPI_ANY_TAG}) {
      Buffer in{kSmall};
      MPI_Request request = pair.with(source).irecv(in, tag);
      CHECK(cancel(request));
      pair.barrier();
      pair.exchange(kSmall, 1);
      in.expect(0, 0);
    }
  }
}

PAIR_CASE(cancel, neighbours_of_a_cancelled_receive_keep_their_order) {
  std::array in{Buffer{kSmall}, Buffer{kSmall}, Buffer{kSmall}};
  Requests receives{pair.irecv(in[0]), pair.irecv(in[1]), pair.irecv(in[2])};
  CHECK(cancel(receives[1]));
  pair.barrier();
  pair.give(kSmall, 1);
  pair.give(kSmall, 2);
  in[0].expect(wait(receives[0]), kSmall, 1);
  in[2].expect(wait(receives[2]), kSmall, 2);
  in[1].expect(0, 0);
}

PAIR_CASE(cancel, matched_receive_completes_instead) {
  for (const int size : kSizes) {
    Buffer in{size};
    const Buffer out = Buffer::filled(size, 1);
    MPI_Request receive = pair.irecv(in);
    MPI_Request send = pair.isend(out);
    pair.signal();
    pair.await_signal();
    CHECK(!cancel(receive));
    in.expect(size, 1);
    wait(send);
  }
}

PAIR_CASE(cancel, cancelled_persistent_receive_restarts) {
  const Buffer in{kSmall};
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Recv_init(in.data(), kSmall, MPI_BYTE, pair.peer, 0, pair.comm, &request);
  MPI_Start(&request);
  CHECK(cancel(request));
  pair.barrier();
  MPI_Start(&request);
  pair.give(kSmall, 1);
  const MPI_Status status = wait(request);
  CHECK(!was_cancelled(status));
  in.expect(status, kSmall, 1);
  MPI_Request_free(&request);
}

PAIR_CASE(cancel, send_is_either_cancelled_or_delivered) {
  for (const int size : kSizes) {
    const Buffer out = Buffer::filled(size, 1);
    MPI_Request send = pair.isend(out);
    MPI_Cancel(&send);
    pair.barrier();
    Buffer in{size};
    MPI_Request receive = pair.irecv(in);
    int cancelled = was_cancelled(wait(send)) ? 1 : 0;
    MPI_Sendrecv_replace(&cancelled, 1, MPI_INT, pair.peer, 1, pair.peer, 1, pair.comm,
                         MPI_STATUS_IGNORE);
    CHECK_EQ(cancel(receive), cancelled);
    in.expect(cancelled != 0 ? 0 : size, 1);
    pair.barrier();
  }
}

}  // namespace
}  // namespace roceway::mpi_test
