// Which receive gets which message: tags, wildcards and order.
#include <vector>

#include "test/mpi/harness/case.h"

namespace roceway::mpi_test {
namespace {

// Successive messages take different protocols, so a later message could easily finish first.
int mixed_size(int index) { return kSizes.at(static_cast<std::size_t>(index * 3 % 4)); }

Requests start_mixed_sends(const Group& group, std::vector<Buffer>& out, int count, int seed) {
  Requests sends;
  for (int i = 0; i < count; ++i) {
    const Shape shape = i % 3 == 0 ? Shape::kScattered : Shape::kPlain;
    out.push_back(Buffer::filled(mixed_size(i), seed + i, shape));
    sends.push_back(group.isend(out.back(), i % 5, i % 7 == 0 ? MPI_Issend : MPI_Isend));
  }
  return sends;
}

PAIR_CASE(matching, unexpected_messages_keep_their_order_across_protocols) {
  std::vector<Buffer> out;
  Requests sends = start_mixed_sends(pair, out, 40, 0);
  pair.signal();
  pair.await_signal();
  for (int i = 0; i < 40; ++i) {
    const Group from = i % 2 == 0 ? pair : pair.with(MPI_ANY_SOURCE);
    const MPI_Status status = from.take(mixed_size(i), i, i % 3 == 0 ? i % 5 : MPI_ANY_TAG);
    CHECK_EQ(status.MPI_SOURCE, pair.peer);
    CHECK_EQ(status.MPI_TAG, i % 5);
  }
  wait_all(sends);
}

// Within a host the smallest messages go through a mailbox while it has room, and the others round
// it.
PAIR_CASE(matching, small_messages_keep_their_order_however_far_the_sender_is_ahead) {
  constexpr std::array kSmallSizes{0, 8, 8, 8, 108, 109, 1000};
  Random random{1};
  for (int round = 0; round < scaled(40); ++round) {
    const int count = 1 + random.below(200);
    const bool uniform = random.below(2) == 0;
    if (pair.rank == 1 && round % 4 == 0) sleep_seconds(0.001);
    for (int i = 0; i < count; ++i) {
      const int size = uniform ? 8 : kSmallSizes.at(random.below(kSmallSizes.size()));
      if (pair.rank == 0) {
        pair.give(size, i);
      } else {
        pair.take(size, i);
      }
    }
    pair.barrier();
  }
}

PAIR_CASE(matching, oldest_posted_receive_wins_whatever_its_wildcards) {
  std::vector<Buffer> in;
  Requests receives;
  Random random{1};
  for (int i = 0; i < 40; ++i) {
    const Group from = random.below(2) == 0 ? pair : pair.with(MPI_ANY_SOURCE);
    const int tag = random.below(2) == 0 ? i % 5 : MPI_ANY_TAG;
    receives.push_back(from.irecv(in.emplace_back(kLarge), tag));
  }
  pair.barrier();
  std::vector<Buffer> out;
  Requests sends = start_mixed_sends(pair, out, 40, 0);
  for (std::size_t i = 0; i < in.size(); ++i) {
    const auto index = static_cast<int>(i);
    in[i].expect(wait(receives[i]), mixed_size(index), index);
  }
  wait_all(sends);
}

PAIR_CASE(matching, tag_picks_a_later_message_and_wildcard_the_oldest_left) {
  for (int tag = 0; tag < 4; ++tag) {
    pair.give(kSmall, tag, tag);
  }
  for (const int tag : {2, 0}) {
    pair.take(kSmall, tag, tag);
  }
  for (const int tag : {1, 3}) {
    CHECK_EQ(pair.take(kSmall, tag, MPI_ANY_TAG).MPI_TAG, tag);
  }
}

PAIR_CASE(matching, highest_tag_is_carried_whole) {
  int* highest = nullptr;
  int found = 0;
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void*>(&highest), &found);
  CHECK(found);
  for (const int size : kSizes) {
    const Buffer out = Buffer::filled(size, 1);
    MPI_Request send = pair.isend(out, *highest);
    CHECK_EQ(pair.take(size, 1, MPI_ANY_TAG).MPI_TAG, *highest);
    wait(send);
  }
}

WORLD_CASE(matching, any_source_keeps_the_order_of_each_sender) {
  const int count = 20;
  if (world.rank != 0) {
    std::vector<Buffer> out;
    Requests sends = start_mixed_sends(world.with(0), out, count, 100 * world.rank);
    wait_all(sends);
    return;
  }
  std::vector<int> taken(static_cast<std::size_t>(world.size));
  for (int i = 0; i < count * (world.size - 1); ++i) {
    Buffer in{kLarge};
    MPI_Request request = world.with(MPI_ANY_SOURCE).irecv(in, MPI_ANY_TAG);
    const MPI_Status status = wait(request);
    const int index = taken.at(static_cast<std::size_t>(status.MPI_SOURCE))++;
    in.expect(status, mixed_size(index), 100 * status.MPI_SOURCE + index);
  }
}

WORLD_CASE(matching, any_tag_leaves_the_messages_of_collectives) {
  Buffer in{kSmall};
  MPI_Request request = world.with(MPI_ANY_SOURCE).irecv(in, MPI_ANY_TAG);
  int ranks = 1;
  MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, world.comm);
  CHECK_EQ(ranks, world.size);

  // The others' messages for this barrier wait at rank 0 while it probes.
  MPI_Request barrier = MPI_REQUEST_NULL;
  if (world.rank != 0) {
    MPI_Ibarrier(world.comm, &barrier);
  }
  CHECK(stays_pending(request));
  int found = 0;
  MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, world.comm, &found, MPI_STATUS_IGNORE);
  CHECK(!found);
  if (world.rank == 0) {
    MPI_Ibarrier(world.comm, &barrier);
  }
  wait(barrier);
  world.barrier();

  world.next().give(kSmall, 1);
  in.expect(wait(request), kSmall, 1);
}

PAIR_CASE(matching, thousands_of_posted_receives_get_their_own_tags) {
  const int count = 5000;
  std::vector<Buffer> in;
  Requests receives;
  for (int tag = 0; tag < count; ++tag) {
    const Group from = tag % 10 == 0 ? pair.with(MPI_ANY_SOURCE) : pair;
    receives.push_back(from.irecv(in.emplace_back(16), tag));
  }
  pair.barrier();
  for (int tag = count - 1; tag >= 0; --tag) {
    pair.give(16, tag, tag);
  }
  for (std::size_t tag = 0; tag < in.size(); ++tag) {
    in[tag].expect(wait(receives[tag]), 16, static_cast<int>(tag));
  }
}

PAIR_CASE(matching, thousands_of_unexpected_messages_are_found_by_tag) {
  const int count = 5000;
  for (int tag = 0; tag < count; ++tag) {
    pair.give(16, tag, tag);
  }
  for (int tag = count - 1; tag >= 0; --tag) {
    pair.take(16, tag, tag);
  }
}

}  // namespace
}  // namespace roceway::mpi_test
