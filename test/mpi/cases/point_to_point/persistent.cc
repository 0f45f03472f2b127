// Persistent requests.
#include <vector>

#include "test/mpi/harness/case.h"

namespace roceway::mpi_test {
namespace {

constexpr std::array<StartSend, 4> kModes{MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init,
                                          MPI_Rsend_init};

MPI_Request persistent_receive(const Group& from, Buffer& in, int tag) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Recv_init(in.data(), in.count(), in.type(), from.peer, tag, from.comm, &request);
  return request;
}

void restart_with_new_data(const Group& pair, StartSend mode, int size, Shape shape) {
  if (options().stock && mode == MPI_Bsend_init && size > kSmall) {
    return;  // On a restart ob1 sends from the attached buffer, not from the program's.
  }
  const AttachedBuffer attached{4 * kMiB};
  Buffer out{size, shape};
  Buffer in{size, shape};
  MPI_Request send = pair.isend(out, 0, mode);
  MPI_Request receive = persistent_receive(pair, in, 0);
  for (int round = 0; round < 3; ++round) {
    out.fill(2 * round + pair.rank);
    MPI_Start(&receive);
    pair.barrier();
    MPI_Start(&send);
    wait(send);
    in.expect(wait(receive), size, 2 * round + pair.peer);
  }
  MPI_Request_free(&send);
  MPI_Request_free(&receive);
}

PAIR_CASE(persistent, every_mode_restarts_with_new_data) {
  for (std::size_t mode = 0; mode < kModes.size(); ++mode) {
    for (const int size : kSizes) {
      const Context context{"mode %zu, %d bytes", mode, size};
      restart_with_new_data(pair, kModes.at(mode), size, Shape::kPlain);
      restart_with_new_data(pair, kModes.at(mode), size, Shape::kScattered);
    }
  }
}

PAIR_CASE(persistent, startall_starts_sends_and_receives) {
  std::vector<Buffer> in;
  std::vector<Buffer> out;
  Requests requests;
  for (const int size : kSizes) {
    const auto tag = static_cast<int>(in.size());
    requests.push_back(persistent_receive(pair, in.emplace_back(size), tag));
    requests.push_back(pair.isend(out.emplace_back(size), tag, MPI_Send_init));
  }
  for (int round = 0; round < 5; ++round) {
    for (Buffer& buffer : out) {
      buffer.fill(buffer.size() + round);
    }
    MPI_Startall(static_cast<int>(requests.size()), requests.data());
    wait_all(requests);
    for (const Buffer& buffer : in) {
      buffer.expect(buffer.size(), buffer.size() + round);
    }
  }
  for (MPI_Request& request : requests) {
    MPI_Request_free(&request);
  }
}

PAIR_CASE(persistent, receive_keeps_its_wildcards_and_its_capacity) {
  Buffer in{kLarge};
  MPI_Request receive = persistent_receive(pair.with(MPI_ANY_SOURCE), in, MPI_ANY_TAG);
  int tag = 0;
  for (const int size : {kSmall, kLarge, 0, kMedium}) {
    in.clear();
    MPI_Start(&receive);
    pair.give(size, size, ++tag);
    const MPI_Status status = wait(receive);
    in.expect(status, size, size);
    CHECK_EQ(status.MPI_TAG, tag);
    CHECK_EQ(status.MPI_SOURCE, pair.peer);
  }
  MPI_Request_free(&receive);
}

PAIR_CASE(persistent, synchronous_send_waits_each_time) {
  const Buffer out = Buffer::filled(kSmall, 1);
  MPI_Request send = pair.isend(out, 0, MPI_Ssend_init);
  for (int round = 0; round < 2; ++round) {
    MPI_Start(&send);
    CHECK(stays_pending(send));
    pair.barrier();
    pair.take(kSmall, 1);
    wait(send);
  }
  MPI_Request_free(&send);
}

PAIR_CASE(persistent, buffered_send_restarts_before_it_is_received) {
  const AttachedBuffer attached{2 * kMiB};
  Buffer out{kLarge};
  MPI_Request send = pair.isend(out, 0, MPI_Bsend_init);
  for (int round = 0; round < 3; ++round) {
    out.fill(round);
    MPI_Start(&send);
    wait(send);
  }
  MPI_Request_free(&send);
  pair.barrier();
  for (int round = 0; round < 3; ++round) {
    pair.take(kLarge, round);
  }
}

PAIR_CASE(persistent, request_that_was_never_started_does_nothing) {
  Buffer unused = Buffer::filled(kSmall, 1);
  Requests requests{pair.isend(unused, 0, MPI_Send_init), persistent_receive(pair, unused, 0)};
  pair.exchange(kSmall, 2);
  for (MPI_Request& request : requests) {
    CHECK_EQ(wait(request).MPI_SOURCE, MPI_ANY_SOURCE);
    MPI_Request_free(&request);
  }
  unused.expect(kSmall, 1);
}

PAIR_CASE(persistent, send_freed_while_active_still_delivers) {
  const Buffer out = Buffer::filled(kLarge, 1);
  MPI_Request send = pair.isend(out, 0, MPI_Send_init);
  MPI_Start(&send);
  MPI_Request_free(&send);
  pair.barrier();
  pair.take(kLarge, 1);
  pair.barrier();
}

}  // namespace
}  // namespace roceway::mpi_test
