// MPI's predefined operations on its predefined types. The keeper applies them, so they cannot be
// Open MPI's.
#pragma once

#include <array>
#include <cstdint>

#include "protocol/rma/memory/layout.h"

namespace roceway::protocol::rma {

enum class Op : std::uint8_t {
  kNone,
  kReplace,
  // Works on one element. Its operand is the new value, and then the value to compare with.
  kCompareSwap,
  kSum,
  kProduct,
  kMin,
  kMax,
  kAnd,
  kOr,
  kXor,
  kBitAnd,
  kBitOr,
  kBitXor,
  kMinLocation,
  kMaxLocation,
};

enum class Element : std::uint8_t {
  kUint8,
  kUint16,
  kUint32,
  kUint64,
  kUint128,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kInt128,
  kFloat,
  kDouble,
  kLongDouble,
  kQuad,
  kFloatComplex,
  kDoubleComplex,
  kLongDoubleComplex,
  kQuadComplex,
  // The remaining elements are pairs of a value and its location.
  kShortInt,
  kIntInt,
  kLongInt,
  kFloatInt,
  kDoubleInt,
  kLongDoubleInt,
  kFloatFloat,
  kDoubleDouble,
};

inline constexpr std::size_t kLargestElement = 32;

// The size of an element as it travels, without padding. Zero for a number that is no element.
[[nodiscard]] std::size_t size_of(Element element) noexcept;

// An operation on a type.
class Operation {
 public:
  Operation(Op op, Element element) noexcept;

  [[nodiscard]] bool defined() const noexcept { return kernel_ != nullptr; }
  // The size of the operand for `size` bytes of the target.
  [[nodiscard]] std::uint64_t operand_size(std::uint64_t size) const noexcept {
    return op_ == Op::kNone ? 0 : op_ == Op::kCompareSwap ? 2 * size : size;
  }
  // The next whole elements of `target`, at most `most` bytes of them.
  [[nodiscard]] Run take(Layout& target, std::uint64_t most) const noexcept;
  // The memory that the operation touches for a run that take() has given.
  [[nodiscard]] Run footprint(Run run) const noexcept {
    if (element_ == Element::kShortInt) run.length = kShortIntInMemory;
    return run;
  }
  // Whether take() may have given `run`.
  [[nodiscard]] bool fits(const Run& run) const noexcept;

  // Applies the operation to a run of this process's memory that fits(). `fetch` gets what was
  // there before.
  template <typename Fetch>
  void apply(const Run& run, Bytes operand, Fetch fetch) const noexcept {
    Reader operands{operand};
    for (std::uint64_t i = 0; i < run.count; ++i) {
      const Bytes own = operands.bytes(operand_size(run.length));
      if (element_ != Element::kShortInt) [[likely]] {
        const MutableBytes block{memory_at(run.block(i)), run.length};
        fetch(block);
        kernel_(block, own.data());
        continue;
      }
      std::array<std::byte, kShortIntSize> packed{};
      std::byte* const pair = memory_at(run.block(i));
      std::memcpy(packed.data(), pair, sizeof(short));
      std::memcpy(&packed[sizeof(short)], pair + alignof(int), sizeof(int));
      fetch(packed);
      if (op_ == Op::kNone) continue;
      kernel_(packed, own.data());
      std::memcpy(pair, packed.data(), sizeof(short));
      std::memcpy(pair + alignof(int), &packed[sizeof(short)], sizeof(int));
    }
  }

  // Applies the operation to whole elements that have no holes.
  void apply(MutableBytes target, const std::byte* operand) const noexcept {
    kernel_(target, operand);
  }

  using Kernel = void (*)(MutableBytes target, const std::byte* operand);
  // The function for whole, packed elements. Null if the operation is not defined.
  [[nodiscard]] Kernel kernel() const noexcept { return kernel_; }

 private:
  // kShortInt is the only element with a hole in it. Each such element is a block of its own.
  static constexpr std::size_t kShortIntSize = sizeof(short) + sizeof(int);
  static constexpr std::size_t kShortIntInMemory = alignof(int) + sizeof(int);

  Op op_;
  Element element_;
  Kernel kernel_;
};

}  // namespace roceway::protocol::rma
