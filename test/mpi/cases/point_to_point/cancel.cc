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

MPI_Request start(StartSend call, const Group& pair, const Buffer& out, int size) {
  MPI_Request request = MPI_REQUEST_NULL;
  call(out.data(), size, MPI_BYTE, pair.peer, 0, pair.comm, &request);
  return request;
}

ROCEWAY_PAIR_CASE(cancel, send_that_has_not_matched_is_cancelled) {
  std::vector<char> attached(kLarge + 8 * kMiB);
  MPI_Buffer_attach(attached.data(), static_cast<int>(attached.size()));
  for (const StartSend call : {MPI_Isend, MPI_Issend, MPI_Ibsend}) {
    for (const int size : kSizes) {
      const Context context{"%d bytes", size};
      const Buffer out = Buffer::filled(size, 1);
      MPI_Request send = start(call, pair, out, size);
      CHECK(cancel(send));
      pair.barrier();
      pair.exchange(size, 2);
    }
  }
  void* start = nullptr;
  int size = 0;
  MPI_Buffer_detach(static_cast<void*>(&start), &size);
}

// mpi4py's tests look only once, and receive the message unless they find the send cancelled.
ROCEWAY_PAIR_CASE(cancel, send_to_the_rank_itself_is_cancelled_within_the_call) {
  const Group self = pair.with(pair.rank);
  for (const StartSend call : {MPI_Isend, MPI_Issend}) {
    for (const int size : kSizes) {
      const Context context{"%d bytes", size};
      const Buffer out = Buffer::filled(size, 1);
      MPI_Request send = start(call, self, out, size);
      MPI_Probe(pair.rank, 0, pair.comm, MPI_STATUS_IGNORE);
      MPI_Cancel(&send);
      int is_complete = 0;
      MPI_Status status;
      MPI_Request_get_status(send, &is_complete, &status);
      CHECK(is_complete != 0 && was_cancelled(status));
      MPI_Request_free(&send);
      self.exchange(size, 2);
    }
  }
}

ROCEWAY_PAIR_CASE(cancel, cancelled_persistent_send_restarts) {
  for (const int size : {kSmall, kLarge}) {
    const Buffer out = Buffer::filled(size, 1);
    MPI_Request send = start(MPI_Send_init, pair, out, size);
    MPI_Start(&send);
    CHECK(cancel(send));
    pair.barrier();
    MPI_Start(&send);
    pair.take(size, 1);
    CHECK(!was_cancelled(wait(send)));
    MPI_Request_free(&send);
  }
}

PAIR_CASE(cancel, send_that_has_matched_is_delivered) {
  for (const int size : kSizes) {
    Buffer in{size};
    MPI_Request receive = pair.irecv(in);
    pair.barrier();
    const Buffer out = Buffer::filled(size, 1);
    MPI_Request send = pair.isend(out);
    CHECK(!cancel(send));
    in.expect(wait(receive), size, 1);
  }
}

ROCEWAY_PAIR_CASE(cancel, wait_returns_though_a_probe_has_claimed_the_send) {
  for (const int size : kSizes) {
    MPI_Message message = MPI_MESSAGE_NULL;
    {
      const Buffer out = Buffer::filled(size, 1);
      MPI_Request send = start(MPI_Issend, pair, out, size);
      MPI_Mprobe(pair.peer, 0, pair.comm, &message, MPI_STATUS_IGNORE);
      pair.barrier();
      CHECK(!cancel(send));
    }
    pair.barrier();
    Buffer in{size};
    MPI_Status status;
    MPI_Mrecv(in.data(), size, MPI_BYTE, &message, &status);
    in.expect(status, size, 1);
  }
}

}  // namespace
}  // namespace roceway::mpi_test
