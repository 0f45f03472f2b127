// All ranks send to rank 0 at once.
#include <vector>

#include "test/mpi/harness/case.h"

namespace roceway::mpi_test {
namespace {

void converge(const Group& world, int count, int size, const char* protocol) {
  const Tally start;
  std::vector<Buffer> buffers;
  Requests requests;
  if (world.rank != 0) {
    for (int i = 0; i < count; ++i) {
      buffers.push_back(Buffer::filled(size, world.rank * count + i));
    }
    world.barrier();
    const Tally before;
    for (const Buffer& out : buffers) {
      requests.push_back(world.with(0).isend(out));
    }
    wait_all_idly(requests);
    before.expect_rise(protocol, count);
    before.expect_rise("sends_network", count);
    return;
  }
  for (int i = count; i < world.size * count; ++i) {
    requests.push_back(world.with(i / count).irecv(buffers.emplace_back(size)));
  }
  world.barrier();
  wait_all(requests);
  int seed = count;
  for (const Buffer& in : buffers) {
    in.expect(size, seed++);
  }
  if (!options().stock) {
    CHECK_LE(100 * start.rise("socket_overflows"), start.rise("packets_received") - 1);
  }
}

WORLD_CASE(incast, tiny_messages) { converge(world, 500, 64, "sends_eager"); }

WORLD_CASE(incast, largest_eager_messages) { converge(world, 12, kNetworkWhole, "sends_eager"); }

WORLD_CASE(incast, rendezvous) { converge(world, 4, kMiB, "sends_read"); }

}  // namespace
}  // namespace roceway::mpi_test
