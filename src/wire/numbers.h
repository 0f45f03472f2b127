// The numbers in RoCE headers, as types that do not convert to one another.
#pragma once

#include <cstdint>

namespace roceway {

enum class Qpn : std::uint32_t {};  // 24 bits.
enum class Rkey : std::uint32_t {};
enum class Qkey : std::uint32_t {};

inline constexpr std::uint32_t kMask24 = 0xff'ffff;

// A 24-bit packet sequence number. There is no operator<: order on a circle is not transitive.
class Psn {
 public:
  constexpr Psn() = default;
  constexpr explicit Psn(std::uint64_t raw) noexcept
      : value_{static_cast<std::uint32_t>(raw & kMask24)} {}
  [[nodiscard]] constexpr std::uint32_t value() const noexcept { return value_; }
  constexpr Psn operator+(std::uint32_t packets) const noexcept { return Psn{value_ + packets}; }
  constexpr Psn operator-(std::uint32_t packets) const noexcept { return Psn{value_ - packets}; }
  constexpr bool operator==(const Psn&) const = default;
  // Packets from `base` to here, in [-2^23, 2^23). Negative means behind `base`.
  [[nodiscard]] constexpr std::int32_t since(Psn base) const noexcept {
    return static_cast<std::int32_t>((value_ - base.value_) << 8) >> 8;  // Sign-extends bit 23.
  }

 private:
  std::uint32_t value_ = 0;
};
static_assert(Psn{kMask24} + 1 == Psn{0} && Psn{2}.since(Psn{0xff'fffe}) == 4);

}  // namespace roceway
