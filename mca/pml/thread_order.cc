#include "mca/pml/thread_order.h"

namespace roceway::mca {

// Between these two calls, ThreadSanitizer ignores what this thread reads and writes.
[[gnu::weak]] void start_ignoring(const char* file, int line) noexcept
    asm("AnnotateIgnoreReadsBegin");
[[gnu::weak]] void stop_ignoring(const char* file, int line) noexcept asm("AnnotateIgnoreReadsEnd");

// Open MPI wakes a waiter through a mutex on the waiter's stack. The waiter leaves only after that,
// but the sanitizer cannot see why, and would report the stack's next use.
void Completing::begin() noexcept {
  tsan::release(&completions);
  start_ignoring(__FILE__, __LINE__);
}

void Completing::end() noexcept { stop_ignoring(__FILE__, __LINE__); }

}  // namespace roceway::mca
