// Jobs that the script breaks, and that Roceway must end. Each is a job's only case.
#include <string>

#include "test/mpi/harness/case.h"
#include "test/mpi/harness/cues.h"

namespace roceway::mpi_test {
namespace {

// Leaves a working, idle connection for the script to break.
void connect_and_await_the_fault(const Group& world) {
  world.exchange(kLarge, 1);
  world.barrier();
  sleep_seconds(0.5);  // For the last acknowledgements.
  give_cue("ready" + std::to_string(world.rank));
  await_cue("go");
}

[[noreturn]] void compute_for_ever() {
  for (;;) {
    sleep_seconds(1);
  }
}

// For a fault that is there from the start. Both ranks notice it.
WORLD_CASE(doomed, first_contact) {
  world.exchange(kSmall, 1);
  world.exchange(kMiB, 2);
}

WORLD_CASE(doomed, both_send) {
  connect_and_await_the_fault(world);
  world.exchange(kMedium, 1);
  world.exchange(kMiB, 2);
}

WORLD_CASE(doomed, one_only_waits) {
  connect_and_await_the_fault(world);
  if (world.rank == 1) {
    compute_for_ever();
  }
  world.take(kSmall, 1);
}

WORLD_CASE(doomed, one_only_polls) {
  connect_and_await_the_fault(world);
  if (world.rank == 1) {
    compute_for_ever();
  }
  const Buffer out = Buffer::filled(kMedium, 1);
  Requests send{world.isend(out, 0, MPI_Issend)};
  wait_all_idly(send);
}

}  // namespace
}  // namespace roceway::mpi_test
