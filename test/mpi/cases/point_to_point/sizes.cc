// Sizes on both sides of every boundary: headers, packets, batches, eager limits, chunks.
#include <vector>

#include "test/mpi/harness/case.h"

namespace roceway::mpi_test {
namespace {

std::vector<int> boundary_sizes() {
  std::vector<int> sizes;
  for (int size = 0; size <= 66; ++size) {
    sizes.push_back(size);
  }
  for (int power = 128; power <= (options().light ? kMiB : 4 * kMiB); power *= 2) {
    sizes.insert(sizes.end(), {power - 1, power, power + 1});
  }
  return sizes;
}

PAIR_CASE(sizes, receive_posted_first) {
  for (const int size : boundary_sizes()) {
    Buffer in{size};
    MPI_Request request = pair.irecv(in);
    pair.barrier();
    pair.give(size, size + pair.rank);
    in.expect(wait(request), size, size + pair.peer);
  }
}

PAIR_CASE(sizes, message_arrives_first) {
  for (const int size : boundary_sizes()) {
    const Buffer out = Buffer::filled(size, size + pair.rank);
    MPI_Request request = pair.isend(out);
    pair.signal();
    pair.await_signal();
    pair.take(size, size + pair.peer);
    wait(request);
  }
}

// Headers share a packet with the payload, so its edge lies somewhere below each power of two.
PAIR_CASE(sizes, every_size_that_a_header_could_push_over_an_edge) {
  for (int edge = kKiB; edge <= 64 * kKiB; edge *= 2) {
    std::vector<Buffer> out;
    Requests sends;
    for (int size = edge - 128; size < edge; ++size) {
      sends.push_back(pair.isend(out.emplace_back(Buffer::filled(size, size + pair.rank))));
    }
    for (int size = edge - 128; size < edge; ++size) {
      pair.take(size, size + pair.peer);
    }
    wait_all(sends);
  }
}

PAIR_CASE(sizes, empty_message_needs_no_buffer) {
  MPI_Status status{};
  MPI_Sendrecv(nullptr, 0, MPI_INT, pair.peer, 5, nullptr, 0, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG,
               pair.comm, &status);
  CHECK_EQ(byte_count(status), 0);
  CHECK_EQ(status.MPI_SOURCE, pair.peer);
  CHECK_EQ(status.MPI_TAG, 5);
}

}  // namespace
}  // namespace roceway::mpi_test
