// Where the bytes of a buffer lie, in a form that needs no MPI library to go through.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/bytes.h"

namespace roceway::protocol::rma {

// Holds any sum or product of two addresses, so that a range check cannot be fooled by overflow.
using Wide = __int128;

struct Bounds {
  Wide low = 0;
  Wide high = 0;  // Past the last byte.
};

// `count` blocks of `length` bytes, each `stride` after the one before.
struct Run {
  std::int64_t start = 0;
  std::uint64_t length = 0;
  std::uint64_t count = 1;
  std::int64_t stride = 0;

  [[nodiscard]] std::uint64_t size() const noexcept { return length * count; }
  [[nodiscard]] std::uint64_t block(std::uint64_t index) const noexcept {
    return static_cast<std::uint64_t>(start) + index * static_cast<std::uint64_t>(stride);
  }
  [[nodiscard]] Bounds bounds() const noexcept;
};

inline std::byte* memory_at(std::uint64_t address) noexcept {
  return reinterpret_cast<std::byte*>(address);
}

// Adds a block to `runs`, as part of the last run if it continues that.
void add_block(std::vector<Run>& runs, std::int64_t start, std::uint64_t length);

// A layout is used up from the front as it is gone through. Only an irregular layout allocates.
class Layout {
 public:
  Layout() = default;
  Layout(std::uint64_t address, std::uint64_t size) noexcept
      : base_{address}, left_{size}, current_{0, size} {}
  // `count` times `runs`, each time `extent` further from `address`.
  Layout(std::uint64_t address, std::span<const Run> runs, std::uint64_t count,
         std::int64_t extent);

  // The bytes that are left.
  [[nodiscard]] std::uint64_t size() const noexcept { return left_; }
  [[nodiscard]] bool contiguous() const noexcept { return runs_.empty() && current_.count == 1; }
  // The address of the next byte.
  [[nodiscard]] std::uint64_t address() const noexcept {
    return base_ + current_.block(0) + offset_;
  }
  // Valid only before anything is taken.
  [[nodiscard]] Bounds bounds() const noexcept;

  void shift(std::uint64_t distance) noexcept { base_ += distance; }
  void shorten_to(std::uint64_t size) noexcept { left_ = size; }

  // Takes the next bytes, at most `most`. A block is cut only at a multiple of `unit`.
  [[nodiscard]] Run take(std::uint64_t most, std::uint64_t unit = 1) noexcept;
  // gather() and scatter() need as many bytes left as they are given.
  void gather(MutableBytes out) noexcept;
  void scatter(Bytes in) noexcept;

 private:
  std::uint64_t base_ = 0;  // The address of the repetition that `current_` is in.
  std::uint64_t left_ = 0;
  Run current_;               // The current run, without the blocks that are taken.
  std::uint64_t offset_ = 0;  // The bytes taken of that run's first block.
  std::vector<Run> runs_;     // Empty if `current_` is the only run.
  std::size_t index_ = 0;     // The index of `current_` in `runs_`.
  std::uint64_t count_ = 1;
  std::int64_t extent_ = 0;
};

}  // namespace roceway::protocol::rma
