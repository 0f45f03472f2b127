// Which protocol carries a message, by the sender's counters. Needs a job's first credit.
#include "test/mpi/harness/case.h"

namespace roceway::mpi_test {
namespace {

bool can_read(bool local) {
  if (options().on_gpu) return false;
  return !local || !(options().no_single_copy || options().forbid_readv);
}

int eager_limit(bool local) {
  return local || options().stock || counter("registrations") > 0 ? kEagerLimit : kEngineEagerLimit;
}

void expect_one_send(const Tally& before, bool local, int size, bool contiguous) {
  if (options().stock) return;
  const bool eager = size <= eager_limit(local);
  const bool read = !eager && contiguous && can_read(local);
  before.expect_rise("sends_shared_memory", local ? 1 : 0);
  before.expect_rise("sends_network", local ? 0 : 1);
  before.expect_rise("sends_eager", eager ? 1 : 0);
  before.expect_rise("sends_read", read ? 1 : 0);
  before.expect_rise("sends_pipeline", !eager && !read ? 1 : 0);
  before.expect_rise("credit_stalls", 0);
}

void check_protocols(const Group& pair, Shape from, Shape to, bool contiguous) {
  const bool local = pair.peer_is_local();
  const int limit = local ? kLocalWhole : kNetworkWhole;
  const int most = eager_limit(local);
  for (const int size : {0, kSmall, limit, limit + 1, most, most + 1, kLarge, 3 * kMiB + 1}) {
    for (const int sender : {0, 1}) {
      const Context context{"%d bytes from rank %d", size, sender};
      if (pair.rank == sender) {
        const Tally before;
        pair.send(Buffer::filled(size, size, from));
        expect_one_send(before, local, size, contiguous);
      } else {
        Buffer in{size, to};
        MPI_Request request = pair.irecv(in);
        in.expect(wait(request), size, size);
      }
    }
  }
}

PAIR_CASE(protocols, contiguous_data_is_eager_or_read) {
  check_protocols(pair, Shape::kPlain, Shape::kPlain, true);
}

PAIR_CASE(protocols, contiguous_derived_types_are_read) {
  check_protocols(pair, Shape::kShifted, Shape::kBottom, true);
}

PAIR_CASE(protocols, scattered_send_buffer_is_pipelined) {
  check_protocols(pair, Shape::kScattered, Shape::kPlain, false);
}

PAIR_CASE(protocols, scattered_receive_buffer_is_pipelined) {
  check_protocols(pair, Shape::kPlain, Shape::kScattered, false);
}

ROCEWAY_PAIR_CASE(protocols, both_may_send_first_up_to_the_eager_limit) {
  for (const int size : {kNetworkWhole + 1, eager_limit(pair.peer_is_local())}) {
    pair.give(size, pair.rank);
    pair.take(size, pair.peer);
  }
}

// A send has room in a mailbox, and no other send in its way, if the last one has been answered.
PAIR_CASE(protocols, ping_pong_within_a_host_takes_the_short_ways) {
  const bool local = pair.peer_is_local();
  for (const int size : {8, kMedium}) {
    const Tally before;
    for (int i = 0; i < 200; ++i) {
      if (i % 2 == pair.rank) {
        pair.give(size, i);
      } else {
        pair.take(size, i);
      }
    }
    before.expect_rise_of_at_least("sends_eager", 1);
    if (!local) before.expect_rise("sends_mailbox", 0);
    if (local && size == 8) before.expect_rise_of_at_least("sends_mailbox", 50);
  }
}

// The first messages do not wait for the NICs' path to be proven.
void let_paths_settle(const Group& pair) {
  int settled = options().stock ? 1 : 0;
  for (int round = 0; round < 50 && settled == 0; ++round) {
    pair.exchange(kLarge, round);
    sleep_seconds(0.01);
    settled = counter("rc_connections") + counter("nic_connections") > 0 ? 1 : 0;
    MPI_Allreduce(MPI_IN_PLACE, &settled, 1, MPI_INT, MPI_MIN, pair.comm);
  }
}

PAIR_CASE(protocols, only_the_network_carries_packets) {
  const bool local = pair.peer_is_local();
  if (!local) let_paths_settle(pair);
  const Tally before;
  pair.exchange(kMiB, 1);
  // A job of four has just used the network, whose late acknowledgements may still leave.
  if (local && pair.comm == MPI_COMM_WORLD) {
    before.expect_rise("packets_sent", 0);
  } else if (!local && has_used_a_nic()) {
    before.expect_rise_of_at_least("nic_bytes_received", kMiB);
    CHECK_LE(before.rise("bytes_sent"), kMiB / 8);
  } else if (!local) {
    before.expect_rise_of_at_least("bytes_sent", kMiB);
    before.expect_rise_of_at_least("bytes_received", kMiB);
    before.expect_rise_of_at_least("packets_sent", kMiB / 9000);
  }
}

PAIR_CASE(protocols, credit_returns_as_messages_are_received) {
  const int rounds = scaled(1000);
  const int burst = 12;  // In all, more than a receiver may ever grant at once.
  const Tally before;
  for (int round = 0; round < rounds; ++round) {
    for (int i = 0; i < burst; ++i) {
      if (pair.rank == 0) {
        pair.give(kLocalWhole, round * burst + i);
      } else {
        pair.take(kLocalWhole, round * burst + i);
      }
    }
    pair.barrier();
  }
  if (pair.rank == 0) {
    before.expect_rise("credit_stalls", 0);
  }
}

}  // namespace
}  // namespace roceway::mpi_test
