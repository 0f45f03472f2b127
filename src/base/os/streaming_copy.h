// Copies with non-temporal stores, for memory that another core or a device is the next to read.
#pragma once

#include <cstddef>

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

#include "base/bytes.h"

namespace roceway {

inline constexpr std::size_t kCacheLine = 64;

// An ordinary store must first fetch its line from the cache of whoever read it last. Between two
// of a processor's dies, that takes five times as long as this copy. `to` and `from` each start a
// cache line, and `from` is whole lines.
inline void streaming_copy(std::byte* to, Bytes from) noexcept {
#if defined(__x86_64__)
  const auto* const source = reinterpret_cast<const __m128i*>(from.data());
  auto* const target = reinterpret_cast<__m128i*>(to);
#pragma GCC unroll 4
  for (std::size_t i = 0; i < from.size() / kCacheLine * 4; ++i) {
    _mm_stream_si128(target + i, _mm_load_si128(source + i));
  }
#else
  copy_bytes(to, from);
#endif
}

// Other cores and devices are not sure to see streaming copies before this call.
inline void finish_streaming_copies() noexcept {
#if defined(__x86_64__)
  _mm_sfence();
#endif
}

}  // namespace roceway
