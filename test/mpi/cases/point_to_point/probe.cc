// Probes and matched probes.
#include "test/mpi/harness/case.h"

namespace roceway::mpi_test {
namespace {

void expect_envelope(const MPI_Status& status, int source, int tag, int size,
                     Place place = Place{}) {
  check_equal(status.MPI_SOURCE, source, "the probe gives the source", place);
  check_equal(status.MPI_TAG, tag, "the probe gives the tag", place);
  check_equal(byte_count(status), size, "the probe gives the size", place);
}

PAIR_CASE(probe, probes_describe_a_message_and_leave_it) {
  for (const int size : kSizes) {
    const Buffer out = Buffer::filled(size, 1);
    MPI_Request send = pair.isend(out, 7);
    MPI_Status status{};
    for (int found = 0; found == 0;) {
      MPI_Iprobe(pair.peer, 7, pair.comm, &found, &status);
    }
    expect_envelope(status, pair.peer, 7, size);
    status = {};
    MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, pair.comm, &status);
    expect_envelope(status, pair.peer, 7, size);
    pair.take(size, 1, 7);
    wait(send);
  }
}

PAIR_CASE(probe, probes_miss_other_tags_and_sources) {
  pair.give(kSmall, 1, 7);
  MPI_Probe(pair.peer, 7, pair.comm, MPI_STATUS_IGNORE);
  int found = 1;
  MPI_Iprobe(pair.peer, 8, pair.comm, &found, MPI_STATUS_IGNORE);
  CHECK(!found);
  MPI_Iprobe(pair.rank, 7, pair.comm, &found, MPI_STATUS_IGNORE);
  CHECK(!found);
  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Improbe(MPI_ANY_SOURCE, 8, pair.comm, &found, &message, MPI_STATUS_IGNORE);
  CHECK(!found);
  pair.take(kSmall, 1, 7);
}

PAIR_CASE(probe, mprobe_hides_its_message_from_receives) {
  for (const int size : kSizes) {
    const Buffer first = Buffer::filled(size, 1);
    const Buffer second = Buffer::filled(kSmall, 2);
    Requests sends{pair.isend(first, 7), pair.isend(second, 7)};
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status{};
    MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, pair.comm, &message, &status);
    expect_envelope(status, pair.peer, 7, size);
    pair.take(kSmall, 2, 7);

    const Buffer in{size + 5};
    status = {};
    MPI_Mrecv(in.data(), in.count(), in.type(), &message, &status);
    CHECK(message == MPI_MESSAGE_NULL);
    expect_envelope(status, pair.peer, 7, size);
    in.expect(size, 1);
    wait_all(sends);
  }
}

PAIR_CASE(probe, improbe_and_imrecv_take_messages_in_any_order) {
  for (const int size : kSizes) {
    const Buffer first = Buffer::filled(size, 0);
    const Buffer second = Buffer::filled(size, 1, Shape::kScattered);
    Requests sends{pair.isend(first, 7), pair.isend(second, 7)};
    std::array<MPI_Message, 2> messages{};
    for (MPI_Message& message : messages) {
      MPI_Status status{};
      for (int found = 0; found == 0;) {
        MPI_Improbe(pair.peer, 7, pair.comm, &found, &message, &status);
      }
      expect_envelope(status, pair.peer, 7, size);
    }
    for (const int index : {1, 0}) {
      const Buffer in{size, Shape::kTriples};
      MPI_Message& message = messages.at(static_cast<std::size_t>(index));
      MPI_Request receive = MPI_REQUEST_NULL;
      MPI_Imrecv(in.data(), in.count(), in.type(), &message, &receive);
      CHECK(message == MPI_MESSAGE_NULL);
      expect_envelope(wait(receive), pair.peer, 7, size);
      in.expect(size, index);
    }
    wait_all(sends);
  }
}

PAIR_CASE(probe, mrecv_completes_a_synchronous_send) {
  const Buffer out = Buffer::filled(kSmall, 1);
  MPI_Request send = pair.isend(out, 0, MPI_Issend);
  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Mprobe(pair.peer, 0, pair.comm, &message, MPI_STATUS_IGNORE);
  const Buffer in{kSmall};
  MPI_Mrecv(in.data(), kSmall, MPI_BYTE, &message, MPI_STATUS_IGNORE);
  in.expect(kSmall, 1);
  wait(send);
}

}  // namespace
}  // namespace roceway::mpi_test
