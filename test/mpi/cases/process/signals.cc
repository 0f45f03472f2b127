// The program's signals stay its own.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <span>
#include <string>

#include "test/mpi/harness/case.h"
#include "test/mpi/harness/cues.h"
#include "test/mpi/harness/process.h"

namespace roceway::mpi_test {
namespace {

PAIR_CASE(signals, ucx_takes_over_none) {
  for (const int signal : {SIGHUP, SIGSEGV, SIGBUS, SIGILL, SIGFPE}) {
    const Context context{"signal %d, handled by '%s'", signal, signal_owner(signal).c_str()};
    CHECK(signal_owner(signal).find("libucs") == std::string::npos);
  }
  // Open MPI 4 prints a backtrace on SIGSEGV, so the check above can see handlers. Open MPI 5 has
  // loaded UCX by the time it would, and leaves the signal alone.
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> version{};
  int size = 0;
  MPI_Get_library_version(version.data(), &size);
  CHECK(!signal_owner(SIGSEGV).empty() || std::strstr(version.data(), "MPI v5.") != nullptr);
  CHECK(signal_owner(SIGHUP).empty());
  pair.exchange(kSmall, 1);
}

// Memory that the program's handler opens at the first touch, as a garbage collector's does.
class GuardedBuffer {
 public:
  GuardedBuffer(int size, char content) {
    const auto bytes = static_cast<std::size_t>(size);
    void* const start = mmap(nullptr, bytes, kOpen, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(start != MAP_FAILED);
    memory = {static_cast<char*>(start), bytes};
    std::ranges::fill(memory, content);
    toucher = 0;
    struct sigaction action {};
    action.sa_handler = [](int /*signal*/) {
      mprotect(memory.data(), memory.size(), kOpen);
      toucher = gettid();
    };
    CHECK_EQ(sigaction(SIGSEGV, &action, &before_), 0);
    CHECK_EQ(mprotect(start, bytes, PROT_NONE), 0);
  }
  GuardedBuffer(const GuardedBuffer&) = delete;
  GuardedBuffer& operator=(const GuardedBuffer&) = delete;
  ~GuardedBuffer() {
    sigaction(SIGSEGV, &before_, nullptr);
    munmap(memory.data(), memory.size());
  }

  static inline std::span<char> memory;
  static inline std::atomic<pid_t> toucher;

 private:
  static constexpr int kOpen = PROT_READ | PROT_WRITE;
  struct sigaction before_ {};
};

PAIR_CASE(faults, keeper_that_touches_a_guarded_buffer_runs_the_handler) {
  for (const int size : {kSmall, kMedium, kLarge}) {
    const Context context{"%d bytes", size};
    const std::string cue = "guarded-" + std::to_string(size);
    pair.exchange(kSmall, 1);
    if (pair.rank == 0) {
      const GuardedBuffer guarded{size, 0};
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Irecv(GuardedBuffer::memory.data(), size, MPI_CHAR, pair.peer, 0, pair.comm, &request);
      give_cue(cue);
      while (GuardedBuffer::toucher == 0) sleep_seconds(0.01);
      CHECK(GuardedBuffer::toucher != gettid());
      wait(request);
      CHECK_EQ(std::ranges::count(GuardedBuffer::memory, 7), size);
    } else {
      const GuardedBuffer guarded{size, 7};
      await_cue(cue);
      MPI_Send(GuardedBuffer::memory.data(), size, MPI_CHAR, pair.peer, 0, pair.comm);
    }
  }
}

}  // namespace
}  // namespace roceway::mpi_test
