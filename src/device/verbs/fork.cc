#include "device/verbs/fork.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <mutex>

#include "base/log.h"

// libibverbs exports this for its providers, and does not install the header.
extern "C" int ibv_dontfork_range(void* start, std::size_t size);

namespace roceway::verbs {
namespace {

// Held while pages are hidden, so that no other thread forks just then.
std::mutex hiding_mutex;

// Once any library has called ibv_fork_init(), libibverbs hides registered pages from children,
// even on a kernel that copies them. A child then lacks whatever else lies on those pages, such as
// parts of the heap, and crashes in exit(). ibv_is_fork_initialized() does not tell, but hiding a
// page that is not mapped fails only if it is really tried.
bool hides_pages_needlessly() noexcept {
  static const bool hides = [] {
    if (ibv_is_fork_initialized() != IBV_FORK_UNNEEDED ||
        ibv_dontfork_range(reinterpret_cast<void*>(1), 1) == 0) {
      return false;
    }
    const auto unlock = [] { hiding_mutex.unlock(); };
    pthread_atfork([] { hiding_mutex.lock(); }, unlock, unlock);
    return true;
  }();
  return hides;
}

void warn_of_fork() {
  static std::atomic_flag warned;
  if (warned.test_and_set()) return;
  Log{LogLevel::kWarning}.warning(
      "a rank on " + host_name() +
      " has called fork(), which may corrupt its messages from now on: this kernel does not copy "
      "pinned pages, and another library had used the NIC before Roceway could protect them; set "
      "RDMAV_FORK_SAFE=1");
}

// libibverbs hides pages of the ordinary size, and the kernel refuses that for part of a huge one.
// Whole huge pages can be hidden, but their key reaches beyond the buffer, so peers must not write
// through it.
ibv_mr* register_huge_pages(ibv_pd* protection, MutableBytes memory, unsigned access) noexcept {
  if ((access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)) != 0) return nullptr;
  for (const std::uint64_t page : {std::uint64_t{2} << 20, std::uint64_t{1} << 30}) {
    const std::uint64_t start = address_of(memory.data()) / page * page;
    const std::uint64_t end = (address_of(memory.data()) + memory.size() + page - 1) / page * page;
    ibv_mr* const region =
        ibv_reg_mr(protection, reinterpret_cast<void*>(start), end - start, access);
    if (region != nullptr || errno != EINVAL) return region;
  }
  return nullptr;
}

}  // namespace

void make_fork_safe(LogLevel level) {
  // An older kernel would leave a parent that writes after fork() with pages that the NIC does not
  // know. This keeps registered pages out of the child instead.
  if (ibv_is_fork_initialized() != IBV_FORK_DISABLED || ibv_fork_init() == 0) return;
  // Most programs never fork, and lose nothing.
  static std::once_flag watching;
  if (level < LogLevel::kWarning) return;
  std::call_once(watching, [] { pthread_atfork(nullptr, warn_of_fork, nullptr); });
}

ibv_mr* register_region(ibv_pd* protection, MutableBytes memory, unsigned access) noexcept {
  std::unique_lock hold{hiding_mutex, std::defer_lock};
  if (hides_pages_needlessly()) hold.lock();
  ibv_mr* const region = ibv_reg_mr(protection, memory.data(), memory.size(), access);
  if (region == nullptr && errno == EINVAL && ibv_is_fork_initialized() == IBV_FORK_ENABLED) {
    return register_huge_pages(protection, memory, access);
  }
  if (hold && region != nullptr) {
    const std::size_t offset = address_of(memory.data()) % static_cast<unsigned>(getpagesize());
    madvise(memory.data() - offset, offset + memory.size(), MADV_DOFORK);
  }
  return region;
}

}  // namespace roceway::verbs
