#include "protocol/rma/operation.h"

#include <type_traits>

namespace roceway::protocol::rma {
namespace {

using Kernel = Operation::Kernel;
using Uint128 = unsigned __int128;
#ifdef __SIZEOF_FLOAT128__
using Quad = __float128;
#else
using Quad = long double;
#endif

template <typename Part>
struct Complex {
  Part real;
  Part imaginary;

  Complex operator+(Complex other) const noexcept {
    return {real + other.real, imaginary + other.imaginary};
  }
  Complex operator*(Complex other) const noexcept {
    return {real * other.real - imaginary * other.imaginary,
            real * other.imaginary + imaginary * other.real};
  }
};

template <typename Value, typename Index>
struct [[gnu::packed]] Pair {
  Value value;
  Index index;
};

// Neither the target nor the operand need be aligned. MPI forbids them to overlap.
template <typename T, typename Combine, std::size_t Count>
[[gnu::always_inline]] inline void combine(std::byte* __restrict target,
                                           const std::byte* __restrict operand) noexcept {
  for (std::size_t at = 0; at < Count * sizeof(T); at += sizeof(T)) {
    T value;
    T given;
    std::memcpy(&value, target + at, sizeof value);
    std::memcpy(&given, operand + at, sizeof given);
    value = static_cast<T>(Combine{}(value, given));
    std::memcpy(target + at, &value, sizeof value);
  }
}

template <typename T>
constexpr bool kFitsVectors = std::is_arithmetic_v<T> && sizeof(T) <= sizeof(double);

// Works in groups of `Width` bytes, for which compilers use vector instructions.
template <typename T, typename Combine, std::size_t Width>
[[gnu::always_inline]] inline void combine_all(MutableBytes target,
                                               const std::byte* operand) noexcept {
  std::size_t at = 0;
  if constexpr (kFitsVectors<T>) {
    for (; at + 2 * Width <= target.size(); at += 2 * Width) {
      combine<T, Combine, Width / sizeof(T)>(&target[at], operand + at);
      combine<T, Combine, Width / sizeof(T)>(&target[at + Width], operand + at + Width);
    }
  }
  for (; at < target.size(); at += sizeof(T)) combine<T, Combine, 1>(&target[at], operand + at);
}

#ifdef __x86_64__
// FMA is not enabled, so that ranks with and without AVX2 round alike.
template <typename T, typename Combine>
[[gnu::target("avx2")]] void combine_with_avx2(MutableBytes target,
                                               const std::byte* operand) noexcept {
  combine_all<T, Combine, 32>(target, operand);
}
#endif

template <typename T, typename Combine>
Kernel each(Combine /*combine*/) noexcept {
#ifdef __x86_64__
  if constexpr (kFitsVectors<T>) {
    if (__builtin_cpu_supports("avx2")) return combine_with_avx2<T, Combine>;
  }
#endif
  return combine_all<T, Combine, 16>;
}

template <typename T>
Kernel arithmetic(Op op) noexcept {
  if (op == Op::kSum) return each<T>([](T a, T b) { return a + b; });
  // Small integers would be multiplied as signed ones, whose overflow is undefined.
  using Factor = std::conditional_t<sizeof(T) < sizeof(unsigned), unsigned, T>;
  if (op == Op::kProduct) return each<T>([](Factor a, Factor b) { return a * b; });
  return nullptr;
}

template <typename T>
Kernel extremum(Op op) noexcept {
  if (op == Op::kMin) return each<T>([](T a, T b) { return b < a ? b : a; });
  if (op == Op::kMax) return each<T>([](T a, T b) { return b > a ? b : a; });
  return nullptr;
}

template <typename T>
Kernel real(Op op) noexcept {
  return op <= Op::kProduct ? arithmetic<T>(op) : extremum<T>(op);
}

// Only the minimum and the maximum depend on the sign, so only they use `Ordered`.
template <typename T, typename Ordered = T>
Kernel integer(Op op) noexcept {
  switch (op) {
    case Op::kAnd:
      return each<T>([](T a, T b) { return a != 0 && b != 0; });
    case Op::kOr:
      return each<T>([](T a, T b) { return a != 0 || b != 0; });
    case Op::kXor:
      return each<T>([](T a, T b) { return (a != 0) != (b != 0); });
    case Op::kBitAnd:
      return each<T>([](T a, T b) { return a & b; });
    case Op::kBitOr:
      return each<T>([](T a, T b) { return a | b; });
    case Op::kBitXor:
      return each<T>([](T a, T b) { return a ^ b; });
    default:
      return op <= Op::kProduct ? arithmetic<T>(op) : extremum<Ordered>(op);
  }
}

template <typename P>
Kernel location(Op op) noexcept {
  if (op == Op::kMinLocation) {
    return each<P>([](P a, P b) {
      return b.value < a.value || (b.value == a.value && b.index < a.index) ? b : a;
    });
  }
  if (op != Op::kMaxLocation) return nullptr;
  return each<P>([](P a, P b) {
    return b.value > a.value || (b.value == a.value && b.index < a.index) ? b : a;
  });
}

struct Traits {
  std::size_t size;
  Kernel (*kernel_for)(Op op);
};

template <typename T, typename Ordered = T>
constexpr Traits kInteger{sizeof(T), integer<T, Ordered>};
template <typename T>
constexpr Traits kReal{sizeof(T), real<T>};
template <typename T>
constexpr Traits kComplex{sizeof(Complex<T>), arithmetic<Complex<T>>};
template <typename Value, typename Index = int>
constexpr Traits kPair{sizeof(Pair<Value, Index>), location<Pair<Value, Index>>};

// In the order of Element.
constexpr std::array kTraits{
    kInteger<std::uint8_t>,
    kInteger<std::uint16_t>,
    kInteger<std::uint32_t>,
    kInteger<std::uint64_t>,
    kInteger<Uint128>,
    kInteger<std::uint8_t, std::int8_t>,
    kInteger<std::uint16_t, std::int16_t>,
    kInteger<std::uint32_t, std::int32_t>,
    kInteger<std::uint64_t, std::int64_t>,
    kInteger<Uint128, Wide>,
    kReal<float>,
    kReal<double>,
    kReal<long double>,
    kReal<Quad>,
    kComplex<float>,
    kComplex<double>,
    kComplex<long double>,
    kComplex<Quad>,
    kPair<short>,
    kPair<int>,
    kPair<long>,
    kPair<float>,
    kPair<double>,
    kPair<long double>,
    kPair<float, float>,
    kPair<double, double>,
};
static_assert(kTraits.size() == static_cast<std::size_t>(Element::kDoubleDouble) + 1);

Kernel kernel_for(Op op, Element element) noexcept {
  if (size_of(element) == 0) return nullptr;
  switch (op) {
    case Op::kNone:
      return [](MutableBytes /*target*/, const std::byte* /*operand*/) {};
    case Op::kReplace:
      return [](MutableBytes target, const std::byte* operand) {
        std::memcpy(target.data(), operand, target.size());
      };
    case Op::kCompareSwap:
      return [](MutableBytes target, const std::byte* operand) {
        if (std::memcmp(target.data(), operand + target.size(), target.size()) != 0) return;
        std::memcpy(target.data(), operand, target.size());
      };
    default:
      return kTraits[static_cast<std::size_t>(element)].kernel_for(op);
  }
}

}  // namespace

std::size_t size_of(Element element) noexcept {
  const auto index = static_cast<std::size_t>(element);
  return index < kTraits.size() ? kTraits[index].size : 0;
}

Operation::Operation(Op op, Element element) noexcept
    : op_{op}, element_{element}, kernel_{kernel_for(op, element)} {}

Run Operation::take(Layout& target, std::uint64_t most) const noexcept {
  if (element_ != Element::kShortInt) return target.take(most, size_of(element_));
  const Run value = target.take(sizeof(short));
  static_cast<void>(target.take(sizeof(int)));
  return {value.start, kShortIntSize};
}

bool Operation::fits(const Run& run) const noexcept {
  const bool single = op_ == Op::kCompareSwap || element_ == Element::kShortInt;
  return defined() && run.size() != 0 &&
         (single ? run.length == size_of(element_) : run.length % size_of(element_) == 0);
}

}  // namespace roceway::protocol::rma
