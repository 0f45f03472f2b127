// The send modes: standard, synchronous, buffered and ready.
#include <vector>

#include "test/mpi/harness/case.h"

namespace roceway::mpi_test {
namespace {

PAIR_CASE(modes, small_sends_head_to_head_complete) {
  for (const int size : {0, 8, kKiB}) {
    pair.give(size, pair.rank);
    pair.take(size, pair.peer);
  }
}

PAIR_CASE(modes, issend_is_pending_until_its_receive_is_posted) {
  for (const int size : kSizes) {
    const Context context{"%d bytes", size};
    if (pair.rank == 0) {
      const Buffer out = Buffer::filled(size, 1);
      MPI_Request request = pair.isend(out, 0, MPI_Issend);
      pair.await_signal();
      CHECK(stays_pending(request));
      pair.signal();
      wait(request);
    } else {
      MPI_Probe(pair.peer, 0, pair.comm, MPI_STATUS_IGNORE);
      pair.signal();
      pair.await_signal();
      pair.take(size, 1);
    }
  }
}

PAIR_CASE(modes, ssend_returns_only_after_its_receive_is_posted) {
  for (const int size : kSizes) {
    const Context context{"%d bytes", size};
    if (pair.rank == 0) {
      const Buffer out = Buffer::filled(size, 1);
      MPI_Ssend(out.data(), size, MPI_BYTE, pair.peer, 0, pair.comm);
      pair.give(1, 2, 1);
    } else {
      Buffer after{1};
      MPI_Request returned = pair.irecv(after, 1);
      MPI_Probe(pair.peer, 0, pair.comm, MPI_STATUS_IGNORE);
      CHECK(stays_pending(returned));
      pair.take(size, 1);
      after.expect(wait(returned), 1, 2);
    }
  }
}

PAIR_CASE(modes, ssend_finds_a_posted_receive) {
  for (const int size : kSizes) {
    Buffer in{size};
    MPI_Request request = pair.irecv(in);
    pair.barrier();
    const Buffer out = Buffer::filled(size, pair.rank);
    MPI_Ssend(out.data(), size, MPI_BYTE, pair.peer, 0, pair.comm);
    in.expect(wait(request), size, pair.peer);
  }
}

PAIR_CASE(modes, bsend_and_ibsend_complete_without_a_receive) {
  for (const Shape shape : {Shape::kPlain, Shape::kScattered}) {
    const AttachedBuffer attached{kMiB};
    for (const int size : kSizes) {
      Buffer out = Buffer::filled(size, size, shape);
      MPI_Bsend(out.data(), out.count(), out.type(), pair.peer, 0, pair.comm);
      out.fill(size + 1);
      MPI_Request request = pair.isend(out, 0, MPI_Ibsend);
      wait(request);
      out.clear();
    }
    pair.barrier();
    for (const int size : kSizes) {
      pair.take(size, size);
      pair.take(size, size + 1);
    }
  }
}

PAIR_CASE(modes, detach_waits_for_a_late_receiver) {
  if (pair.rank == 0) {
    const AttachedBuffer attached{kLarge + MPI_BSEND_OVERHEAD};
    const Buffer out = Buffer::filled(kLarge, 1);
    MPI_Bsend(out.data(), kLarge, MPI_BYTE, pair.peer, 0, pair.comm);
  } else {
    sleep_seconds(0.05);
    pair.take(kLarge, 1);
  }
}

PAIR_CASE(modes, bsend_reuses_the_room_of_delivered_messages) {
  const AttachedBuffer attached{kMiB};
  for (int round = 0; round < 12; ++round) {
    const Buffer out = Buffer::filled(kLarge, round + pair.rank);
    MPI_Bsend(out.data(), kLarge, MPI_BYTE, pair.peer, 0, pair.comm);
    pair.take(kLarge, round + pair.peer);
    pair.barrier();
  }
}

PAIR_CASE(modes, bsend_that_does_not_fit_fails_and_sends_nothing) {
  if (options().stock) {
    return;  // ob1 hangs after it has found no room.
  }
  const AttachedBuffer attached{kMedium};
  const ErrorsReturn errors{pair.comm};
  const Buffer out = Buffer::filled(kLarge, 1);
  const int result = MPI_Bsend(out.data(), kLarge, MPI_BYTE, pair.peer, 0, pair.comm);
  CHECK_EQ(error_class(result), MPI_ERR_BUFFER);
  pair.exchange(kSmall, 2);
}

PAIR_CASE(modes, rsend_and_irsend_reach_posted_receives) {
  for (const int size : kSizes) {
    Buffer first{size};
    Buffer second{size};
    Requests receives{pair.irecv(first), pair.irecv(second)};
    pair.barrier();
    Buffer out = Buffer::filled(size, pair.rank);
    MPI_Rsend(out.data(), size, MPI_BYTE, pair.peer, 0, pair.comm);
    out.fill(2 + pair.rank);
    MPI_Request send = pair.isend(out, 0, MPI_Irsend);
    wait(send);
    first.expect(wait(receives[0]), size, pair.peer);
    second.expect(wait(receives[1]), size, 2 + pair.peer);
  }
}

PAIR_CASE(modes, sendrecv_replace_swaps_buffers) {
  for (const int size : kSizes) {
    const Buffer both = Buffer::filled(size, pair.rank, Shape::kScattered);
    MPI_Status status{};
    MPI_Sendrecv_replace(both.data(), both.count(), both.type(), pair.peer, 0, pair.peer, 0,
                         pair.comm, &status);
    both.expect(status, size, pair.peer);
  }
}

PAIR_CASE(modes, freed_send_requests_still_deliver) {
  std::vector<Buffer> out;
  for (const StartSend start : {MPI_Isend, MPI_Issend}) {
    for (const int size : kSizes) {
      MPI_Request request = pair.isend(out.emplace_back(Buffer::filled(size, size)), 0, start);
      MPI_Request_free(&request);
    }
  }
  pair.barrier();
  for (int mode = 0; mode < 2; ++mode) {
    for (const int size : kSizes) {
      pair.take(size, size);
    }
  }
  pair.barrier();
}

PAIR_CASE(modes, freed_receive_request_still_takes_its_message) {
  Buffer in{kSmall};
  MPI_Request request = pair.irecv(in);
  MPI_Request_free(&request);
  pair.give(kSmall, 1);
  pair.exchange(kSmall, 2);
  in.expect(kSmall, 1);
}

}  // namespace
}  // namespace roceway::mpi_test
