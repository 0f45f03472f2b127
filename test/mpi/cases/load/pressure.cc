// Senders that run ahead of their receiver. Each case wants a job of its own.
#include <algorithm>

#include "test/mpi/harness/case.h"
#include "test/mpi/harness/process.h"
#include "test/mpi/harness/sanitizers.h"

namespace roceway::mpi_test {
namespace {

constexpr long long kPayloadBound = 64LL * kMiB;
constexpr long long kBoundPerSend = 128;

// Many messages in little memory: message i is the stretch of one pattern that starts at i.
class Flood {
 public:
  Flood(int count, int size, int seed)
      : count_{count},
        size_{size},
        source_{pattern(static_cast<std::size_t>(count) + static_cast<std::size_t>(size), seed)} {}

  void start(const Group& to, Requests& sends) const {
    for (int i = 0; i < count_; ++i) {
      MPI_Isend(source_.data() + i, size_, MPI_BYTE, to.peer, kTag, to.comm, &sends.emplace_back());
    }
  }

  // Receives in windows, as one round trip for each message would take minutes.
  void drain(const Group& from) const {
    constexpr int kWindow = 256;
    const std::ptrdiff_t size = size_;
    Bytes in(static_cast<std::size_t>(kWindow * size));
    for (int first = 0; first < count_; first += kWindow) {
      const int window = std::min(kWindow, count_ - first);
      Requests receives;
      for (int i = 0; i < window; ++i) {
        MPI_Irecv(in.data() + i * size, size_, MPI_BYTE, from.peer, kTag, from.comm,
                  &receives.emplace_back());
      }
      wait_all(receives);
      for (int i = 0; i < window; ++i) {
        const auto got = in.begin() + i * size;
        if (!std::equal(got, got + size, source_.begin() + first + i)) {
          fail(Place{}, "message %d from rank %d is wrong", first + i, from.peer);
        }
      }
    }
  }

 private:
  static constexpr int kTag = 99;
  int count_;
  int size_;
  Bytes source_;
};

void expect_bounded(long long sends, int size, long long growth) {
  if (options().stock) {
    return;
  }
  const long long bound = kPayloadBound + kBoundPerSend * sends;
  CHECK_LE(sends, counter("unexpected_messages"));
  CHECK_EQ(counter("unexpected_bytes") > 0, size <= kEagerLimit);
  CHECK_LE(counter("unexpected_bytes_peak"), bound);
  if (!is_sanitized()) {
    CHECK_LE(growth, bound);
  }
}

// Every rank but 0 starts `count` sends and one more, which is the first that rank 0 receives.
void run_ahead(const Group& world, int count, int size) {
  if (world.rank != 0) {
    const Group receiver = world.with(0);
    receiver.exchange(kLarge, 1);
    receiver.await_signal();
    const Flood flood{count, size, world.rank};
    Requests sends;
    flood.start(receiver, sends);
    receiver.give(kLarge, world.rank);
    wait_all(sends);
    return;
  }
  for (int sender = 1; sender < world.size; ++sender) {
    world.with(sender).exchange(kLarge, 1);  // The connection's own memory is not the subject.
  }
  const long long before = resident_bytes();
  for (int sender = 1; sender < world.size; ++sender) {
    world.with(sender).signal();
  }
  for (int sender = 1; sender < world.size; ++sender) {
    world.with(sender).take(kLarge, sender);
  }
  expect_bounded(static_cast<long long>(count) * (world.size - 1), size, resident_bytes() - before);
  for (int sender = 1; sender < world.size; ++sender) {
    Flood{count, size, sender}.drain(world.with(sender));
  }
  if (!options().stock) {
    CHECK_EQ(counter("unexpected_messages"), 0);
  }
}

WORLD_CASE(pressure, receiver_holds_a_bounded_payload) {
  // Just over a power of two, where a pool with size classes wastes most.
  run_ahead(world, 24'000, 4 * kKiB + 1);
}

WORLD_CASE(pressure, receiver_holds_no_payload_of_large_sends) {
  run_ahead(world, 500, kEngineEagerLimit + 1);
}

WORLD_CASE(pressure, million_pending_sends_do_not_block_the_last) {
  // Through shared memory, ob1 would take minutes.
  run_ahead(world, options().stock ? 20'000 : 1'000'000, 200);
}

// The sender never waits on a request, and pauses so that the receiver can keep up.
PAIR_CASE(pressure, freed_requests_do_not_pile_up) {
  constexpr int kBatch = 1000;
  const Buffer out = Buffer::filled(kSmall, 1);
  const long long before = resident_bytes();
  for (int i = 1; i <= 300 * kBatch; ++i) {
    if (pair.rank == 0) {
      MPI_Request request = pair.isend(out);
      MPI_Request_free(&request);
      if (i % kBatch == 0) sleep_seconds(0.005);
    } else {
      pair.take(kSmall, 1);
    }
  }
  if (pair.rank == 0) CHECK_LE(resident_bytes() - before, 48LL * kMiB);
  pair.barrier();
}

PAIR_CASE(pressure, small_sends_head_to_head_complete_without_credit) {
  // More than any receiver may hold, and then crumbs for the credit that is left.
  const Flood bulk{9000, kLocalWhole, 1};
  constexpr int kCrumbs = 2000;
  const Flood crumbs{kCrumbs, 8, 2};
  const Tally start;
  Requests sends;
  bulk.start(pair, sends);
  crumbs.start(pair, sends);
  pair.barrier();

  const Tally exhausted;
  // ob1's own limit is lower.
  for (const int size : {0, 8, kKiB, options().stock ? kKiB : kEagerLimit}) {
    pair.give(size, pair.rank);
    pair.take(size, pair.peer);
  }
  exhausted.expect_rise_of_at_least("credit_stalls", 1);

  bulk.drain(pair);
  crumbs.drain(pair);
  wait_all(sends);
  pair.barrier();
  if (!options().stock) {
    // Of the sends without credit, only a few bytes go with their header.
    CHECK_LE(start.rise("sends_pipeline"), start.rise("credit_stalls"));
    CHECK_LE(start.rise("credit_stalls"), start.rise("sends_pipeline") + kCrumbs + 4);
  }
}

}  // namespace
}  // namespace roceway::mpi_test
