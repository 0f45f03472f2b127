// What MPI_Init leaves of the program's signals.
#include <array>
#include <csignal>
#include <cstring>

#include "test/mpi/harness/case.h"
#include "test/mpi/harness/process.h"

namespace roceway::mpi_test {
namespace {

PAIR_CASE(signals, ucx_takes_over_none) {
  for (const int signal : {SIGHUP, SIGSEGV, SIGBUS, SIGILL, SIGFPE}) {
    const Context context{"signal %d, handled by '%s'", signal, signal_owner(signal).c_str()};
    CHECK(signal_owner(signal).find("libucs") == std::string::npos);
  }
  // Open MPI 4 prints a backtrace on this one, so the check above can see handlers. Open MPI 5 has
  // loaded UCX by the time it would, and leaves the signal alone.
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> version{};
  int size = 0;
  MPI_Get_library_version(version.data(), &size);
  CHECK(!signal_owner(SIGSEGV).empty() || std::strstr(version.data(), "MPI v5.") != nullptr);
  CHECK(signal_owner(SIGHUP).empty());
  pair.exchange(kSmall, 1);
}

}  // namespace
}  // namespace roceway::mpi_test
