#include "wire/crc32.h"

#include <isa-l/crc.h>

#include <array>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace roceway::wire {
namespace {

// ISA-L 2.30 leaves the upper halves of the vector registers in use. Until they are cleared, the
// program's own SSE arithmetic runs at less than half its speed.
#if defined(__x86_64__)
const bool kHasAvx = []() noexcept {
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx") != 0;
}();
[[gnu::target("avx")]] void clear_upper_halves() noexcept { _mm256_zeroupper(); }
#else
constexpr bool kHasAvx = false;
void clear_upper_halves() noexcept {}
#endif

std::uint32_t by_isal(std::uint32_t so_far, Bytes bytes) noexcept {
  if (bytes.empty()) return so_far;
  const std::uint32_t crc =
      crc32_gzip_refl(so_far, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  if (kHasAvx) clear_upper_halves();
  return crc;
}

#if defined(__x86_64__)
// ISA-L 2.30 multiplies several blocks at once only with AVX-512. Zen 3 and Intel's desktop cores
// do it in 256 bits without that, which halves the largest cost that a sender has outside the
// kernel. Nor can ISA-L copy as it goes.
#define ROCEWAY_WIDE __attribute__((target("avx2,pclmul,vpclmulqdq")))

const bool kHas256Bits = []() noexcept {
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("vpclmulqdq");
}();
const bool kHasOnly256Bits = kHas256Bits && !__builtin_cpu_supports("avx512f");
constexpr std::size_t kLane = 32;
constexpr std::size_t kStride = 4 * kLane;
constexpr std::size_t kLookAhead = 2048;

// x^power as a factor. A carry-less product of reflected numbers lands one bit too low.
constexpr long long factor(std::size_t power) noexcept {
  std::uint32_t value = polynomial::kOne;
  for (std::size_t i = 0; i < power; ++i) value = polynomial::times_x(value);
  return static_cast<long long>(value) << 1;
}

// What `earlier` adds to the CRC, as bytes that lie `Distance` bytes later, added to `later`.
template <std::size_t Distance>
ROCEWAY_WIDE __m256i fold(__m256i earlier, __m256i later) noexcept {
  constexpr long long kLow = factor(8 * Distance + 32);
  constexpr long long kHigh = factor(8 * Distance - 32);
  const __m256i factors = _mm256_set_epi64x(kHigh, kLow, kHigh, kLow);
  return _mm256_clmulepi64_epi128(earlier, factors, 0x00) ^
         _mm256_clmulepi64_epi128(earlier, factors, 0x11) ^ later;
}

// Folds all whole lanes into one with the same CRC, and leaves that and the rest to ISA-L. The
// multiplier is the limit, so storing what was loaded costs nothing.
template <bool Copy>
ROCEWAY_WIDE std::uint32_t by_folding(std::uint32_t so_far, Bytes bytes, std::byte* to) noexcept {
  std::size_t done = 0;
  const auto next = [&]() ROCEWAY_WIDE {
    __m256i lane = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes.data() + done));
    asm("" : "+x"(lane));  // It is loaded once.
    if (Copy) _mm256_storeu_si256(reinterpret_cast<__m256i*>(to + done), lane);
    done += kLane;
    return lane;
  };
  __m256i a = next() ^ _mm256_set_epi64x(0, 0, 0, ~so_far);
  __m256i b = next();
  __m256i c = next();
  __m256i d = next();
  while (bytes.size() - done >= kStride) {
    // The processor's own prefetching stops at every page, and a packet is one.
    __builtin_prefetch(reinterpret_cast<const void*>(address_of(bytes.data()) + done + kLookAhead));
    __builtin_prefetch(
        reinterpret_cast<const void*>(address_of(bytes.data()) + done + kLookAhead + 64));
    a = fold<kStride>(a, next());
    b = fold<kStride>(b, next());
    c = fold<kStride>(c, next());
    d = fold<kStride>(d, next());
  }
  __m256i all = fold<3 * kLane>(a, fold<2 * kLane>(b, fold<kLane>(c, d)));
  while (bytes.size() - done >= kLane) all = fold<kLane>(all, next());
  std::array<std::byte, kLane> folded;  // NOLINT(*-member-init)
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(folded.data()), all);
  Bytes rest = bytes.subspan(done);
  if (Copy) {
    copy_bytes(to + done, rest);
    rest = {to + done, rest.size()};
  }
  return by_isal(by_isal(~0U, folded), rest);  // `so_far` is in the data already.
}
#endif

}  // namespace

std::uint32_t crc32(std::uint32_t so_far, Bytes bytes) noexcept {
#if defined(__x86_64__)
  if (bytes.size() >= 4 * kStride && kHasOnly256Bits)
    return by_folding<false>(so_far, bytes, nullptr);
#endif
  return by_isal(so_far, bytes);
}

std::uint32_t crc32_and_copy(std::uint32_t so_far, Bytes bytes, std::byte* to) noexcept {
#if defined(__x86_64__)
  if (bytes.size() >= 4 * kStride && kHas256Bits) return by_folding<true>(so_far, bytes, to);
#endif
  copy_bytes(to, bytes);
  return by_isal(so_far, {to, bytes.size()});
}

}  // namespace roceway::wire
