#include "diagnosis/thread_activity.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <sstream>

#include "base/os/files.h"

namespace roceway::diagnosis {
namespace {

constexpr const char* kThreads = "/proc/self/task/";

// The system call in which a thread sleeps.
struct SystemCall {
  explicit SystemCall(const std::string& thread) {
    std::istringstream words{read_line(kThreads + thread + "/syscall")};
    if (!(words >> number)) number = -1;  // The file says "running".
    for (std::uint64_t& argument : arguments) words >> std::hex >> argument;
  }

  // Whether the thread waits for descriptors, as an event loop does.
  [[nodiscard]] bool polls_descriptors() const noexcept {
#ifdef SYS_poll
    if (number == SYS_poll || number == SYS_epoll_wait) return true;
#endif
    return number == SYS_ppoll || number == SYS_epoll_pwait;
  }
  // Whether the thread waits with no time limit: for a mutex, a condition or a semaphore of this
  // process, or in a join.
  [[nodiscard]] bool waits_for_one_of(const std::vector<std::string>& threads) const {
    const auto [address, operation, value, time_limit] = arguments;
    const auto command = static_cast<int>(operation) & FUTEX_CMD_MASK;
    return number == SYS_futex && time_limit == 0 &&
           (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) &&
           ((operation & FUTEX_PRIVATE_FLAG) != 0 ||
            std::ranges::binary_search(threads, std::to_string(value)));
  }

  long number = -1;
  std::array<std::uint64_t, 4> arguments{};
};

// A text that changes whenever the thread has run.
std::string context_switches(const std::string& thread) {
  const std::string status = read_file(kThreads + thread + "/status");
  const std::size_t start = std::min(status.find("voluntary_ctxt_switches"), status.size());
  return status.substr(start, status.find('\n', start) - start);
}

}  // namespace

ThreadActivity::ThreadActivity() {
  for (std::string& thread : list_folder(kThreads)) library_threads_.insert(std::move(thread));
  library_threads_.erase(std::to_string(getpid()));
  library_threads_.erase(std::to_string(gettid()));
}

bool ThreadActivity::has_several_active() const {
  // Threads that take turns could each be asleep when they are looked at. So all threads are looked
  // at twice.
  std::array<std::map<std::string, std::string>, 2> sleepers;
  for (auto& asleep : sleepers) {
    const std::vector<std::string> threads = list_folder(kThreads);
    unsigned active = 0;
    for (const std::string& thread : threads) {
      if (read_line(kThreads + thread + "/comm").starts_with("roceway-")) continue;
      const SystemCall call{thread};
      if (call.waits_for_one_of(threads)) {
        asleep[thread] = context_switches(thread);
      } else if (!library_threads_.contains(thread) || !call.polls_descriptors()) {
        ++active;
      }
    }
    if (threads.empty() || active > 1) return true;
  }
  return sleepers[0] != sleepers[1];
}

}  // namespace roceway::diagnosis
