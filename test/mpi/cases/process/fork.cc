// A child of fork() that uses its memory and exits, with no call of MPI.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "test/mpi/harness/case.h"

namespace roceway::mpi_test {
namespace {

// The buffers are on the heap, and may be registered still. The parent's connection lives on.
PAIR_CASE(fork, child_has_the_buffers_and_exits) {
  for (const int size : kSizes) {
    const Context context{"%d bytes", size};
    const Buffer out = Buffer::filled(size, 1);
    Buffer in{size};
    Requests requests{pair.irecv(in), pair.isend(out)};
    wait_all(requests);
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child == 0) {
      in.expect(size, 1);
      out.expect(size, 1);
      std::exit(0);
    }
    int status = -1;
    CHECK_EQ(waitpid(child, &status, 0), child);
    CHECK_EQ(status, 0);
  }
  pair.exchange(kLarge, 2);
}

}  // namespace
}  // namespace roceway::mpi_test
