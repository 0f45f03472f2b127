// The memory of the stand-in GPUs. Its addresses are the host's, with a mark in bits that no
// mapping has. So any of the host's memory can be named as a GPU's, and a direct touch of that name
// crashes.
#pragma once

#include <cstdint>

namespace roceway::stand_in_gpu {

enum class Kind : std::uint8_t {
  kHost,
  kFirstDevice,
  kSecondDevice,
  kManaged,  // Stricter than real managed memory, as it cannot be touched either.
  kPooled,   // On the second device. CUDA gives it no context, and calls it the host's.
};

inline constexpr unsigned kKinds = 5;
inline constexpr unsigned kMarkShift = 52;

constexpr Kind kind_of(std::uint64_t address) noexcept {
  // A datatype may reach below a null address.
  const std::uint64_t mark = (address + (std::uint64_t{1} << (kMarkShift - 1))) >> kMarkShift;
  return mark < kKinds ? static_cast<Kind>(mark) : Kind::kHost;
}
constexpr int device_of(Kind kind) noexcept {
  return kind == Kind::kSecondDevice || kind == Kind::kPooled ? 1 : 0;
}
constexpr std::uint64_t unmarked(std::uint64_t address) noexcept {
  return address - (static_cast<std::uint64_t>(kind_of(address)) << kMarkShift);
}
template <typename T>
T* marked(T* address, Kind kind) noexcept {
  return reinterpret_cast<T*>(reinterpret_cast<std::uint64_t>(address) +
                              (static_cast<std::uint64_t>(kind) << kMarkShift));
}

}  // namespace roceway::stand_in_gpu
