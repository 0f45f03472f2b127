// What MPI_Init leaves of the program's signals.
#include <csignal>

#include "test/mpi/harness/case.h"
#include "test/mpi/harness/process.h"

namespace roceway::mpi_test {
namespace {

PAIR_CASE(signals, ucx_takes_over_none) {
  for (const int signal : {SIGHUP, SIGSEGV, SIGBUS, SIGILL, SIGFPE}) {
    const Context context{"signal %d, handled by '%s'", signal, signal_owner(signal).c_str()};
    CHECK(signal_owner(signal).find("libucs") == std::string::npos);
  }
  // Open MPI prints a backtrace on this one, so the check above can see handlers.
  CHECK(!signal_owner(SIGSEGV).empty());
  CHECK(signal_owner(SIGHUP).empty());
  pair.exchange(kSmall, 1);
}

}  // namespace
}  // namespace roceway::mpi_test
