// Registered memory: a protection domain and its regions, as in libibverbs.
#pragma once

#include <cstdint>
#include <optional>

#include "base/bytes.h"
#include "wire/numbers.h"

namespace roceway::device {

enum class Lkey : std::uint32_t {};

// What may be done to a region besides reading it locally.
enum class Access : std::uint8_t {
  kNone = 0,
  kLocalWrite = 1,
  kRemoteWrite = 2,
  kRemoteRead = 4,
  kRemoteAtomic = 8,
  kAll = 15,
};

constexpr Access operator|(Access a, Access b) noexcept {
  return static_cast<Access>(static_cast<unsigned>(a) | static_cast<unsigned>(b));
}
constexpr bool allows(Access granted, Access wanted) noexcept {
  return (granted | wanted) == granted;
}

struct Region {
  Lkey lkey{};
  Rkey rkey{};
  void* handle = nullptr;  // The provider's own record of the region.
};

class Domain {
 public:
  virtual ~Domain() = default;
  // Gives nothing if the provider has run out of keys or may pin no more.
  [[nodiscard]] virtual std::optional<Region> register_memory(MutableBytes memory,
                                                              Access access) noexcept = 0;
  // Once this returns, no peer touches the memory. No posted request may still use it.
  virtual void deregister(const Region& region) noexcept = 0;
};

}  // namespace roceway::device
