#include "test/mpi/harness/process.h"

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <fstream>

#include "test/mpi/harness/check.h"

namespace roceway::mpi_test {
namespace {

std::array<std::string, 32> signal_owners;

}  // namespace

void forbid_system_call(unsigned number) {
  std::array<sock_filter, 4> filter{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog program{.len = filter.size(), .filter = filter.data()};
  CHECK_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  // TSYNC applies the filter to the keeper too, if it is running.
  CHECK_EQ(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program), 0);
}

long long resident_bytes() {
  long long mapped = 0;
  long long resident = 0;
  std::ifstream{"/proc/self/statm"} >> mapped >> resident;
  CHECK(resident > 0);
  return resident * sysconf(_SC_PAGESIZE);
}

void note_signal_handlers() {
  for (std::size_t signal = 1; signal < signal_owners.size(); ++signal) {
    struct sigaction action {};
    Dl_info library{};
    if (sigaction(static_cast<int>(signal), nullptr, &action) == 0 &&
        dladdr(reinterpret_cast<void*>(action.sa_handler), &library) != 0) {
      signal_owners[signal] = library.dli_fname;
    }
  }
}

const std::string& signal_owner(int signal) {
  return signal_owners.at(static_cast<std::size_t>(signal));
}

}  // namespace roceway::mpi_test
