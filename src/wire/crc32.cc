#include "wire/crc32.h"

#include <isa-l/crc.h>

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
// kernel. Nor can ISA-L copy as it goes, and its last steps take long for a packet.
#define ROCEWAY_WIDE __attribute__((target("avx2,pclmul,vpclmulqdq")))

#define ROCEWAY_WIDEST __attribute__((target("avx2,avx512f,pclmul,vpclmulqdq")))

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

template <std::size_t Distance>
ROCEWAY_WIDEST __m512i fold(__m512i earlier, __m512i later) noexcept {
  constexpr long long kLow = factor(8 * Distance + 32);
  constexpr long long kHigh = factor(8 * Distance - 32);
  const __m512i factors = _mm512_set4_epi64(kHigh, kLow, kHigh, kLow);
  return _mm512_clmulepi64_epi128(earlier, factors, 0x00) ^
         _mm512_clmulepi64_epi128(earlier, factors, 0x11) ^ later;
}

// The processor's own prefetching stops at every page.
template <std::size_t Size>
[[gnu::always_inline]] ROCEWAY_WIDE inline void look_ahead(const std::byte* from) noexcept {
  for (std::size_t line = 0; line < Size; line += 64) {
    __builtin_prefetch(reinterpret_cast<const void*>(address_of(from) + kLookAhead + line));
  }
}

// Barrett's reduction of a word to the register that it leaves.
ROCEWAY_WIDE std::uint32_t reduce(std::uint64_t word) noexcept {
  constexpr std::uint64_t kQuotient = [] {  // The quotient of x^95 and the modulus.
    std::uint64_t bits = 0;
    std::uint32_t rest = 1;
    for (unsigned i = 0; i < 64; ++i, rest = polynomial::times_x(rest))
      bits |= std::uint64_t{rest & 1} << i;
    return bits;
  }();
  const __m128i factors = _mm_set_epi64x(std::int64_t{polynomial::kModulus} << 1 | 1,
                                         static_cast<long long>(kQuotient));
  const __m128i quotient =
      _mm_clmulepi64_si128(_mm_cvtsi64_si128(static_cast<long long>(word)), factors, 0x00);
  return static_cast<std::uint32_t>(
      _mm_extract_epi32(_mm_clmulepi64_si128(quotient, factors, 0x10), 2));
}

// The CRC of a header, which is whole 32-bit words. Wider loads would wait for its stores.
ROCEWAY_WIDE std::uint32_t by_words(std::uint32_t so_far, Bytes bytes) noexcept {
  std::uint32_t state = ~so_far;
  Reader in{bytes};
  while (in.rest().size() >= 8) {
    const std::uint32_t low = in.raw<std::uint32_t>() ^ state;
    state = reduce(std::uint64_t{in.raw<std::uint32_t>()} << 32 | low);
  }
  return ~(in.rest().empty() ? state
                             : reduce(std::uint64_t{in.raw<std::uint32_t>() ^ state} << 32));
}

// The CRC of `folded` and then of the bytes from `done` on. What came before is in the data
// already.
template <bool Copy>
ROCEWAY_WIDE std::uint32_t finish(__m256i folded, Bytes bytes, std::byte* to,
                                  std::size_t done) noexcept {
  const __m256i half = fold<kLane / 2>(folded, _mm256_permute2x128_si256(folded, folded, 1));
  const std::uint32_t crc =
      ~reduce(static_cast<std::uint64_t>(half[1]) ^ reduce(static_cast<std::uint64_t>(half[0])));
  _mm256_zeroupper();  // The compiler leaves that out where a function takes a vector.
  Bytes rest = bytes.subspan(done);
  if (rest.empty()) return crc;
  if (!Copy && rest.size() % 4 == 0) return by_words(crc, rest);
  if (Copy) {
    copy_bytes(to + done, rest);
    rest = {to + done, rest.size()};
  }
  return by_isal(crc, rest);
}

// Folds all whole lanes into one with the same CRC, and leaves the rest to ISA-L. The
// multiplier is the limit, so storing what was loaded costs nothing.
template <bool Copy>
ROCEWAY_WIDE std::uint32_t by_folding(std::uint32_t so_far, Bytes bytes, std::byte* to) noexcept {
  std::size_t done = 0;
  const auto next = [&]() ROCEWAY_WIDE {
    __m256i lane = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes.data() + done));
    asm("" : "+x"(lane));  // This keeps the compiler from loading the lane twice.
    if (Copy) _mm256_storeu_si256(reinterpret_cast<__m256i*>(to + done), lane);
    done += kLane;
    return lane;
  };
  __m256i a = next() ^ _mm256_set_epi64x(0, 0, 0, ~so_far);
  __m256i b = next();
  __m256i c = next();
  __m256i d = next();
  while (bytes.size() - done >= kStride) {
    look_ahead<kStride>(bytes.data() + done);
    a = fold<kStride>(a, next());
    b = fold<kStride>(b, next());
    c = fold<kStride>(c, next());
    d = fold<kStride>(d, next());
  }
  __m256i all = fold<3 * kLane>(a, fold<2 * kLane>(b, fold<kLane>(c, d)));
  while (bytes.size() - done >= kLane) all = fold<kLane>(all, next());
  return finish<Copy>(all, bytes, to, done);
}

// As by_folding(), with lanes of twice the width. A template cannot choose its instruction set.
template <bool Copy>
ROCEWAY_WIDEST std::uint32_t by_wider_folding(std::uint32_t so_far, Bytes bytes,
                                              std::byte* to) noexcept {
  constexpr std::size_t kWider = 2 * kLane;
  std::size_t done = 0;
  const auto next = [&]() ROCEWAY_WIDEST {
    __m512i lane = _mm512_loadu_si512(bytes.data() + done);
    asm("" : "+v"(lane));
    if (Copy) _mm512_storeu_si512(to + done, lane);
    done += kWider;
    return lane;
  };
  __m512i a = next() ^ _mm512_set_epi64(0, 0, 0, 0, 0, 0, 0, ~so_far);
  __m512i b = next();
  __m512i c = next();
  __m512i d = next();
  while (bytes.size() - done >= 4 * kWider) {
    look_ahead<4 * kWider>(bytes.data() + done);
    a = fold<4 * kWider>(a, next());
    b = fold<4 * kWider>(b, next());
    c = fold<4 * kWider>(c, next());
    d = fold<4 * kWider>(d, next());
  }
  __m512i all = fold<3 * kWider>(a, fold<2 * kWider>(b, fold<kWider>(c, d)));
  while (bytes.size() - done >= kWider) {
    look_ahead<kWider>(bytes.data() + done);
    all = fold<kWider>(all, next());
  }
  return finish<Copy>(
      fold<kLane>(__m256i{all[0], all[1], all[2], all[3]}, __m256i{all[4], all[5], all[6], all[7]}),
      bytes, to, done);
}
#endif

}  // namespace

std::uint32_t crc32(std::uint32_t so_far, Bytes bytes) noexcept {
#if defined(__x86_64__)
  if (bytes.size() <= kLane && bytes.size() % 4 == 0 && kHas256Bits) return by_words(so_far, bytes);
  if (bytes.size() >= 4 * kStride && kHas256Bits) {
    return kHasOnly256Bits ? by_folding<false>(so_far, bytes, nullptr)
                           : by_wider_folding<false>(so_far, bytes, nullptr);
  }
#endif
  return by_isal(so_far, bytes);
}

std::uint32_t crc32_and_copy(std::uint32_t so_far, Bytes bytes, std::byte* to) noexcept {
#if defined(__x86_64__)
  if (bytes.size() >= 4 * kStride && kHas256Bits) {
    return kHasOnly256Bits ? by_folding<true>(so_far, bytes, to)
                           : by_wider_folding<true>(so_far, bytes, to);
  }
#endif
  copy_bytes(to, bytes);
  return by_isal(so_far, {to, bytes.size()});
}

}  // namespace roceway::wire
