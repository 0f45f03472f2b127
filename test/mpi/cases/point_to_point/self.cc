// Messages from a rank to itself.
#include "test/mpi/harness/case.h"

namespace roceway::mpi_test {
namespace {

void send_to_self(const Group& self, StartSend start, int size, Shape from, Shape to) {
  const Context context{"%d bytes from shape %d to shape %d", size, static_cast<int>(from),
                        static_cast<int>(to)};
  const Tally before;
  const Buffer out = Buffer::filled(size, 1, from);
  Buffer early{out.size(), to};
  Buffer late{out.size(), to};
  Requests requests{self.irecv(early), self.isend(out, 0, start), self.isend(out, 0, start)};
  requests.push_back(self.irecv(late));
  wait_all(requests);
  early.expect(out.size(), 1);
  late.expect(out.size(), 1);
  before.expect_rise("sends_shared_memory", 2);
  before.expect_rise("sends_network", 0);
}

WORLD_CASE(self, every_size_and_layout_arrives) {
  for (const Group& self : {world.with(world.rank), Group{MPI_COMM_SELF}.with(0)}) {
    for (const int size : kSizes) {
      send_to_self(self, MPI_Isend, size, Shape::kPlain, Shape::kPlain);
      send_to_self(self, MPI_Isend, size, Shape::kBackwards, Shape::kPlain);
      send_to_self(self, MPI_Issend, size, Shape::kPlain, Shape::kScattered);
      send_to_self(self, MPI_Issend, size, Shape::kScattered, Shape::kTriples);
    }
  }
}

WORLD_CASE(self, small_blocking_send_needs_no_receive) {
  const Group self = world.with(world.rank);
  self.give(kSmall, 1);
  self.take(kSmall, 1);
}

WORLD_CASE(self, synchronous_send_waits_for_its_receive) {
  const Group self = world.with(world.rank);
  const Buffer out = Buffer::filled(kSmall, 1);
  MPI_Request send = self.isend(out, 0, MPI_Issend);
  CHECK(stays_pending(send));
  self.take(kSmall, 1);
  wait(send);
}

}  // namespace
}  // namespace roceway::mpi_test
