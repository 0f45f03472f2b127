// MPI_THREAD_MULTIPLE. Needs --thread-multiple.
#include <atomic>
#include <thread>
#include <vector>

#include "test/mpi/harness/case.h"

namespace roceway::mpi_test {
namespace {

constexpr int kThreads = 4;

template <typename Body>
void on_threads(Body body) {
  CHECK(options().thread_multiple);
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back(body, thread);
  }
  for (std::thread& thread : threads) {
    thread.join();
  }
}

int size_in_turn(int turn) { return kSizes.at(static_cast<std::size_t>(turn) % kSizes.size()); }

PAIR_CASE(threads, each_keeps_the_order_of_its_own_tag) {
  on_threads([&](int thread) {
    for (int round = 0; round < scaled(300); ++round) {
      const int size = size_in_turn(round + thread);
      const int seed = round * kThreads + thread;
      const Buffer out =
          Buffer::filled(size, seed, round % 3 == 0 ? Shape::kScattered : Shape::kPlain);
      MPI_Request send = pair.isend(out, thread, round % 5 == 0 ? MPI_Issend : MPI_Isend);
      pair.take(size, seed, thread);
      wait(send);
    }
  });
}

PAIR_CASE(threads, matched_probes_give_each_message_to_one) {
  const int each = scaled(200);
  std::vector<std::atomic<int>> deliveries(static_cast<std::size_t>(each * kThreads));
  on_threads([&](int thread) {
    for (int i = 0; i < each; ++i) {
      if (pair.rank == 0) {
        const int tag = thread * each + i;
        pair.give(size_in_turn(tag), tag, tag);
        continue;
      }
      MPI_Message message = MPI_MESSAGE_NULL;
      MPI_Status status{};
      MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, pair.comm, &message, &status);
      const Buffer in{byte_count(status)};
      MPI_Mrecv(in.data(), in.count(), in.type(), &message, &status);
      in.expect(status, size_in_turn(status.MPI_TAG), status.MPI_TAG);
      CHECK_EQ(++deliveries.at(static_cast<std::size_t>(status.MPI_TAG)), 1);
    }
  });
}

// One thread polls for all. The other's wait must end although its second receive never does.
WORLD_CASE(threads, a_failed_request_ends_a_wait_for_all) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_SELF, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  const Group self = world.with(world.rank);
  on_threads([&](int thread) {
    std::array<int, 2> values{};
    if (thread == 0) {
      sleep_seconds(0.04);
      MPI_Send(values.data(), 2, MPI_INT, 0, 0, comm);
    } else if (thread == 1) {
      sleep_seconds(0.02);
      std::array<MPI_Request, 2> requests{};
      std::array<MPI_Status, 2> statuses{};
      for (const int tag : {0, 1})
        MPI_Irecv(&values.at(tag), 1, MPI_INT, 0, tag, comm, &requests.at(tag));
      CHECK_EQ(MPI_Waitall(2, requests.data(), statuses.data()), MPI_ERR_IN_STATUS);
      CHECK_EQ(statuses[0].MPI_ERROR, MPI_ERR_TRUNCATE);
      MPI_Cancel(&requests[1]);
      MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
      self.give(kSmall, 1);
    } else if (thread == 2) {
      self.take(kSmall, 1);
    }
  });
  MPI_Comm_free(&comm);
}

WORLD_CASE(threads, blocked_receivers_do_not_block_a_sender) {
  const Group self = world.with(world.rank);
  on_threads([&](int thread) {
    if (thread != 0) {
      self.take(size_in_turn(thread), thread, thread);
      return;
    }
    sleep_seconds(0.02);
    for (int other = 1; other < kThreads; ++other) {
      self.give(size_in_turn(other), other, other);
    }
  });
}

WORLD_CASE(threads, communicators_are_made_and_used_side_by_side) {
  std::array<MPI_Comm, kThreads> parents{};
  for (MPI_Comm& parent : parents) {
    MPI_Comm_dup(world.comm, &parent);
  }
  on_threads([&](int thread) {
    for (int round = 0; round < scaled(20); ++round) {
      MPI_Comm comm = MPI_COMM_NULL;
      MPI_Comm_dup(parents.at(static_cast<std::size_t>(thread)), &comm);
      int total = round * kThreads + thread;
      MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, comm);
      CHECK_EQ(total, (round * kThreads + thread) * world.size);
      MPI_Comm_free(&comm);
    }
  });
  for (MPI_Comm& parent : parents) {
    MPI_Comm_free(&parent);
  }
}

}  // namespace
}  // namespace roceway::mpi_test
