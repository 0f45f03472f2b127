// Messages that are longer than their receive buffer.
#include "test/mpi/harness/case.h"

namespace roceway::mpi_test {
namespace {

void truncate(const Group& pair, int size, int room, Shape from, Shape to, bool receive_first) {
  const Context context{"%d bytes into %d, shape %d to %d, %s first",
                        size,
                        room,
                        static_cast<int>(from),
                        static_cast<int>(to),
                        receive_first ? "receive" : "message"};
  const Buffer out = Buffer::filled(size, 1, from);
  Buffer in{room, to};
  MPI_Request receive = receive_first ? pair.irecv(in, 3) : MPI_REQUEST_NULL;
  pair.barrier();
  MPI_Request send = pair.isend(out, 3);
  MPI_Status status{};
  int result = MPI_SUCCESS;
  if (receive_first) {
    result = MPI_Wait(&receive, &status);
  } else {
    MPI_Probe(pair.peer, 3, pair.comm, MPI_STATUS_IGNORE);
    result = MPI_Recv(in.data(), in.count(), in.type(), pair.peer, 3, pair.comm, &status);
  }
  CHECK_EQ(error_class(result), MPI_ERR_TRUNCATE);
  CHECK_EQ(status.MPI_SOURCE, pair.peer);
  CHECK_EQ(status.MPI_TAG, 3);
  CHECK_EQ(MPI_Wait(&send, MPI_STATUS_IGNORE), MPI_SUCCESS);
  pair.exchange(size, 2, 3);
  in.expect(room, 1);
}

void truncate_every_size(const Group& pair, Shape from, Shape to) {
  const ErrorsReturn errors{pair.comm};
  for (const int size : {kSmall, kMedium, kLarge}) {
    for (const int room : {0, 10, size / 2, size - 1}) {
      truncate(pair, size, room, from, to, true);
      truncate(pair, size, room, from, to, false);
    }
  }
}

PAIR_CASE(truncation, between_contiguous_buffers) {
  truncate_every_size(pair, Shape::kPlain, Shape::kPlain);
}

PAIR_CASE(truncation, from_a_scattered_buffer) {
  truncate_every_size(pair, Shape::kScattered, Shape::kPlain);
}

PAIR_CASE(truncation, into_a_scattered_buffer) {
  truncate_every_size(pair, Shape::kPlain, Shape::kScattered);
}

PAIR_CASE(truncation, of_a_message_to_self) {
  if (options().stock) {
    return;  // ob1 reports no error.
  }
  truncate_every_size(pair.with(pair.rank), Shape::kPlain, Shape::kPlain);
}

PAIR_CASE(truncation, waitall_blames_only_the_truncated_receive) {
  const ErrorsReturn errors{pair.comm};
  Buffer whole{kSmall};
  Buffer cut{10};
  Requests receives{pair.irecv(whole), pair.irecv(cut)};
  pair.give(kSmall, 1);
  pair.give(kSmall, 2);
  std::array<MPI_Status, 2> statuses{};
  CHECK_EQ(error_class(MPI_Waitall(2, receives.data(), statuses.data())), MPI_ERR_IN_STATUS);
  // MPI lets it return at the first error that it sees.
  const bool pending = statuses[0].MPI_ERROR == MPI_ERR_PENDING;
  CHECK_EQ(pending ? MPI_Wait(receives.data(), MPI_STATUS_IGNORE) : statuses[0].MPI_ERROR,
           MPI_SUCCESS);
  CHECK_EQ(error_class(statuses[1].MPI_ERROR), MPI_ERR_TRUNCATE);
  whole.expect(kSmall, 1);
  cut.expect(10, 2);
}

PAIR_CASE(truncation, of_a_matched_message) {
  const ErrorsReturn errors{pair.comm};
  const Buffer out = Buffer::filled(kSmall, 1);
  MPI_Request send = pair.isend(out, 0, MPI_Issend);
  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Mprobe(pair.peer, 0, pair.comm, &message, MPI_STATUS_IGNORE);
  const Buffer in{10};
  const int result = MPI_Mrecv(in.data(), 10, MPI_BYTE, &message, MPI_STATUS_IGNORE);
  CHECK_EQ(error_class(result), MPI_ERR_TRUNCATE);
  in.expect(10, 1);
  wait(send);
}

}  // namespace
}  // namespace roceway::mpi_test
