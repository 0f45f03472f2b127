// Where tokens, keys, queue pair numbers and first sequence numbers come from.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace roceway {

class Random {
 public:
  virtual ~Random() = default;
  [[nodiscard]] virtual std::uint64_t next() noexcept = 0;
};

// The kernel's generator, so that one value tells nothing of the next.
class SystemRandom final : public Random {
 public:
  [[nodiscard]] std::uint64_t next() noexcept override;

 private:
  std::array<std::uint64_t, 32> values_{};  // 256 bytes: getrandom() never cuts that many short.
  std::size_t left_ = 0;
};

// Spreads the bits of a key over a hash value. The function is a bijection, and no secret.
constexpr std::uint64_t mix(std::uint64_t value) noexcept {
  value = (value ^ (value >> 32)) * 0x9e37'79b9'7f4a'7c15;
  value = (value ^ (value >> 29)) * 0xbf58'476d'1ce4'e5b9;
  return value ^ (value >> 32);
}

}  // namespace roceway
