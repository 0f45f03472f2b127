// mpi_yield_when_idle, which the job must have set.
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "test/mpi/harness/case.h"

namespace roceway::mpi_test {
namespace {

thread_local long yields = 0;

// Rank 0 runs `blocks`, which cannot return until rank 1, after a while, runs `releases`.
template <typename Blocks, typename Releases>
void expect_yields(const Group& pair, Blocks blocks, Releases releases, Place place = Place{}) {
  if (pair.rank == 0) {
    pair.signal();
    const long before = yields;
    blocks();
    check(yields > before, "the call yields while it waits", place);
  } else {
    pair.await_signal();
    sleep_seconds(0.2);
    releases();
  }
}

PAIR_CASE(yield, every_blocking_call_gives_up_the_core) {
  const auto give = [&] { pair.give(kSmall, 1); };
  const auto take = [&] { pair.take(kSmall, 1); };
  const Buffer small = Buffer::filled(kSmall, 1);
  expect_yields(pair, take, give);
  expect_yields(
      pair, [&] { MPI_Ssend(small.data(), kSmall, MPI_BYTE, pair.peer, 0, pair.comm); }, take);
  expect_yields(
      pair, [&] { pair.give(kLarge, 1); }, [&] { pair.take(kLarge, 1); });
  expect_yields(
      pair, [&] { MPI_Probe(pair.peer, 0, pair.comm, MPI_STATUS_IGNORE); }, give);
  if (pair.rank == 0) {
    take();
  }
  MPI_Message message = MPI_MESSAGE_NULL;
  expect_yields(
      pair, [&] { MPI_Mprobe(pair.peer, 0, pair.comm, &message, MPI_STATUS_IGNORE); }, give);
  if (pair.rank == 0) {
    const Buffer in{kSmall};
    MPI_Mrecv(in.data(), kSmall, MPI_BYTE, &message, MPI_STATUS_IGNORE);
    in.expect(kSmall, 1);
  }
}

}  // namespace
}  // namespace roceway::mpi_test

// Takes the place of the C library's for Open MPI and Roceway too.
extern "C" [[gnu::visibility("default")]] int sched_yield() noexcept {
  ++roceway::mpi_test::yields;
  return static_cast<int>(syscall(SYS_sched_yield));
}
