// The CRC-32 of Ethernet and zlib, and arithmetic on its register.
#pragma once

#include <cstdint>

#include "base/bytes.h"

namespace roceway::wire {

// The CRC of what gave `so_far` (0 for nothing), followed by `bytes`.
[[nodiscard]] std::uint32_t crc32(std::uint32_t so_far, Bytes bytes) noexcept;

// As crc32() for a copy of the bytes, which is made at `to`. The original bytes may change
// meanwhile.
[[nodiscard]] std::uint32_t crc32_and_copy(std::uint32_t so_far, Bytes bytes,
                                           std::byte* to) noexcept;

// Polynomials modulo that of the CRC, in its bit order: bit 31 is the coefficient of x^0.
namespace polynomial {

inline constexpr std::uint32_t kModulus = 0xedb8'8320;
inline constexpr std::uint32_t kOne = 0x8000'0000;

constexpr std::uint32_t times_x(std::uint32_t a) noexcept {
  return (a >> 1) ^ ((a & 1) * kModulus);
}
constexpr std::uint32_t over_x(std::uint32_t a) noexcept {
  return (a & kOne) != 0 ? (a ^ kModulus) << 1 | 1 : a << 1;
}
constexpr std::uint32_t multiply(std::uint32_t a, std::uint32_t b) noexcept {
  std::uint32_t product = 0;
  for (; a != 0; a <<= 1, b = times_x(b)) product ^= (a >> 31) * b;
  return product;
}

}  // namespace polynomial
}  // namespace roceway::wire
