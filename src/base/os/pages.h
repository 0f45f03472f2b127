// Memory that shares no page with anything else, for a NIC to register. Where libibverbs keeps
// registered pages from a child of fork(), the child would lack their other contents too.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdlib>

#include "base/owned.h"

namespace roceway {

using Pages = Owned<std::byte*, std::free>;

// The pages are not touched. Returns null if there is no memory.
[[nodiscard]] inline Pages allocate_pages(std::size_t size) noexcept {
  const auto page = static_cast<std::size_t>(getpagesize());
  return Pages{static_cast<std::byte*>(std::aligned_alloc(page, (size + page - 1) / page * page))};
}

inline constexpr std::size_t kHugePage = std::size_t{2} << 20;

// As allocate_pages() for kHugePage bytes, which are one page if the kernel has transparent huge
// pages. A NIC then needs one translation for all of them.
[[nodiscard]] inline Pages allocate_huge_page() noexcept {
  Pages page{static_cast<std::byte*>(std::aligned_alloc(kHugePage, kHugePage))};
  if (page) madvise(page.get(), kHugePage, MADV_HUGEPAGE);
  return page;
}

}  // namespace roceway
