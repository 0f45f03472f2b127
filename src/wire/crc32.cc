#include "wire/crc32.h"

#include <isa-l/crc.h>

#include <array>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace roceway::wire {
namespace {

std::uint32_t by_isal(std::uint32_t so_far, Bytes bytes) noexcept {
  if (bytes.empty()) return so_far;
  return crc32_gzip_refl(so_far, reinterpret_cast<const unsigned char*>(bytes.data()),
                         bytes.size());
}

#if defined(__x86_64__)
// ISA-L 2.30 multiplies several blocks at once only with AVX-512. Zen 3 and Intel's desktop cores
// do it in 256 bits without that, which halves the largest cost that a sender has outside the
// kernel.
#define ROCEWAY_WIDE [[gnu::target("avx2,pclmul,vpclmulqdq")]]

const bool kHasOnly256Bits = [] {
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("vpclmulqdq") &&
         !__builtin_cpu_supports("avx512f");
}();
constexpr std::size_t kLane = 32;
constexpr std::size_t kStride = 4 * kLane;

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

ROCEWAY_WIDE __m256i load(const std::byte* from) noexcept {
  return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from));
}

// Folds all whole lanes into one with the same CRC, and leaves that and the rest to ISA-L.
ROCEWAY_WIDE std::uint32_t by_folding(std::uint32_t so_far, Bytes bytes) noexcept {
  const std::byte* next = bytes.data();
  const std::byte* const end = next + bytes.size();
  __m256i a = load(next) ^ _mm256_set_epi64x(0, 0, 0, ~so_far);
  __m256i b = load(next + kLane);
  __m256i c = load(next + 2 * kLane);
  __m256i d = load(next + 3 * kLane);
  for (next += kStride; static_cast<std::size_t>(end - next) >= kStride; next += kStride) {
    a = fold<kStride>(a, load(next));
    b = fold<kStride>(b, load(next + kLane));
    c = fold<kStride>(c, load(next + 2 * kLane));
    d = fold<kStride>(d, load(next + 3 * kLane));
  }
  __m256i all = fold<3 * kLane>(a, fold<2 * kLane>(b, fold<kLane>(c, d)));
  for (; static_cast<std::size_t>(end - next) >= kLane; next += kLane) {
    all = fold<kLane>(all, load(next));
  }
  std::array<std::byte, kLane> folded;  // NOLINT(*-member-init)
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(folded.data()), all);
  return by_isal(by_isal(~0U, folded), {next, end});  // `so_far` is in the data already.
}
#endif

}  // namespace

std::uint32_t crc32(std::uint32_t so_far, Bytes bytes) noexcept {
#if defined(__x86_64__)
  if (bytes.size() >= 4 * kStride && kHasOnly256Bits) return by_folding(so_far, bytes);
#endif
  return by_isal(so_far, bytes);
}

}  // namespace roceway::wire
