// The GPU drivers that the program has loaded, however late it has done so.
//
// The dynamic linker appends each library to a list. An empty library of ours, the marker, is kept
// at the end of that list. So while the marker has no successor, nothing new has been loaded.
#pragma once

#include <link.h>

#include <atomic>
#include <string>

#include "gpu/driver.h"

namespace roceway::gpu {

namespace detail {
inline link_map* const kAnyLibrary = reinterpret_cast<link_map*>(alignof(link_map));
// Points at the marker's link to the next library, or else at kAnyLibrary. The link is null only
// while no driver can have been loaded.
inline std::atomic<link_map* const*> successor{&kAnyLibrary};
}  // namespace detail

// `marker` is the path of the marker library. While `threads` holds, several threads may call
// locate() at once. The marker is then loaded only once, as another thread could be reading its
// entry.
void watch_for_drivers(std::string marker, const bool& threads);

// While this is false, locate() would find no GPU. This check is all that a job with no GPU pays.
[[nodiscard]] inline bool may_be_in_use() noexcept {
  return __atomic_load_n(detail::successor.load(std::memory_order_acquire), __ATOMIC_RELAXED) !=
         nullptr;
}

// Throws Error.
[[nodiscard]] Location locate(const void* address);

}  // namespace roceway::gpu
