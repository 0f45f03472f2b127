#include "test/mpi/harness/system_calls.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <filesystem>
#include <string>
#include <thread>

#include "test/mpi/harness/check.h"

namespace roceway::mpi_test {
namespace {

std::array<std::atomic<long>, 1024> calls;
std::atomic<int> listener{-1};

unsigned find_doorbell() {
  for (const auto& entry : std::filesystem::directory_iterator{"/proc/self/fd"}) {
    std::error_code gone;
    if (read_symlink(entry, gone).string().starts_with("/dev/infiniband/uverbs")) {
      return static_cast<unsigned>(std::stoi(entry.path().filename()));
    }
  }
  fail(Place{}, "no RDMA device is open");
}

void count_and_let_pass() {
  while (listener < 0) std::this_thread::yield();
  for (;;) {
    seccomp_notif call{};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) continue;
    ++calls.at(static_cast<std::size_t>(call.data.nr));
    seccomp_notif_resp answer{call.id, 0, 0, SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
  }
}

}  // namespace

void start_counting_system_calls() {
  std::array<sock_filter, 9> filter{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 6, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_gettimeofday, 5, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_sched_yield, 4, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 0, 2),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, find_doorbell(), 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog program{.len = filter.size(), .filter = filter.data()};
  std::thread{count_and_let_pass}.detach();  // Started first, or it would inherit the filter.
  CHECK_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  listener = static_cast<int>(
      syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &program));
  CHECK_LE(0, listener.load());
  getppid();
  CHECK(take_system_calls().contains(SYS_getppid));
}

std::map<int, long> take_system_calls() {
  std::map<int, long> counts;
  for (std::size_t number = 0; number < calls.size(); ++number) {
    if (const long count = calls[number].exchange(0)) counts[static_cast<int>(number)] = count;
  }
  return counts;
}

}  // namespace roceway::mpi_test
