// Views of bytes, and integers and plain structures read from or written to them.
#pragma once

#include <endian.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>

namespace roceway {

using Bytes = std::span<const std::byte>;
using MutableBytes = std::span<std::byte>;

// Unlike memcpy, this function takes the null pointer of an empty view.
inline void copy_bytes(std::byte* to, Bytes from) noexcept {
  if (!from.empty()) std::memcpy(to, from.data(), from.size());
}

// The address of local memory as it travels to a peer, and back.
inline std::uint64_t address_of(const void* pointer) noexcept {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

// Appends to a buffer that the caller knows to be large enough.
class Writer {
 public:
  explicit Writer(std::byte* start) noexcept : start_{start}, next_{start} {}

  // The low `Width` bytes of `value`, in network order.
  template <std::size_t Width>
  void big_endian(std::uint64_t value) noexcept {
    const std::uint64_t swapped = htobe64(value << (64 - 8 * Width));
    std::memcpy(next_, &swapped, Width);
    next_ += Width;
  }
  // `value` as it lies in memory.
  template <typename T>
  requires std::has_unique_object_representations_v<T>
  void raw(const T& value) noexcept { bytes(std::as_bytes(std::span{&value, 1})); }
  void bytes(Bytes from) noexcept { copy_bytes(take(from.size()).data(), from); }
  // The next `count` bytes, for the caller to fill.
  MutableBytes take(std::size_t count) noexcept {
    const MutableBytes room{next_, count};
    next_ += count;
    return room;
  }
  [[nodiscard]] std::byte* position() const noexcept { return next_; }
  [[nodiscard]] std::size_t size() const noexcept {
    return static_cast<std::size_t>(next_ - start_);
  }

 private:
  std::byte* start_;
  std::byte* next_;
};

// Reads untrusted bytes. Past the end a Reader gives zeros and turns bad, so that a parser checks
// once.
class Reader {
 public:
  explicit Reader(Bytes input) noexcept : rest_{input} {}

  template <std::size_t Width>
  auto big_endian() noexcept {
    using Small = std::conditional_t<Width == 1, std::uint8_t, std::uint16_t>;
    using Large = std::conditional_t<Width <= 4, std::uint32_t, std::uint64_t>;
    std::uint64_t value = 0;
    if (const Bytes field = bytes(Width); !field.empty()) {
#pragma GCC unroll 8
      for (std::size_t i = 0; i < Width; ++i)
        value = value << 8 | std::to_integer<unsigned>(field[i]);
    }
    return static_cast<std::conditional_t<Width <= 2, Small, Large>>(value);
  }
  template <typename T>
  requires std::has_unique_object_representations_v<T> T raw()
  noexcept {
    T value{};
    copy_bytes(reinterpret_cast<std::byte*>(&value), bytes(sizeof value));
    return value;
  }
  Bytes bytes(std::size_t count) noexcept {
    if (count > rest_.size()) [[unlikely]] {
      ok_ = false;
      rest_ = {};
      return {};
    }
    const Bytes field = rest_.first(count);
    rest_ = rest_.subspan(count);
    return field;
  }
  [[nodiscard]] Bytes rest() const noexcept { return rest_; }
  [[nodiscard]] bool ok() const noexcept { return ok_; }

 private:
  Bytes rest_;
  bool ok_ = true;
};

}  // namespace roceway
