#include "mca/osc/datatypes.h"

#include <array>
#include <atomic>
#include <cstdint>

namespace roceway::mca {
namespace {

using protocol::rma::Element;
using protocol::rma::Op;
using Kernel = protocol::rma::Operation::Kernel;

constexpr std::size_t kNamedTypes = 128;  // The Fortran handles of named types are below this.

template <typename Value, typename Key, std::size_t Count, typename Matches>
std::optional<Value> look_up(const std::array<std::pair<Key, Value>, Count>& table,
                             Matches matches) noexcept {
  for (const auto& [key, value] : table) {
    if (matches(key)) return value;
  }
  return std::nullopt;
}

// The named types whose element does not follow from the basic type that Open MPI builds them from,
// at least in some of its releases.
std::optional<Element> by_name(const ompi_datatype_t* predefined) noexcept {
  static const auto table = std::to_array<std::pair<MPI_Datatype, Element>>({
      {MPI_2INT, Element::kIntInt},
      {MPI_SHORT_INT, Element::kShortInt},
      {MPI_LONG_INT, Element::kLongInt},
      {MPI_FLOAT_INT, Element::kFloatInt},
      {MPI_DOUBLE_INT, Element::kDoubleInt},
      {MPI_LONG_DOUBLE_INT, Element::kLongDoubleInt},
      {MPI_2INTEGER, Element::kIntInt},
      {MPI_2REAL, Element::kFloatFloat},
      {MPI_2DOUBLE_PRECISION, Element::kDoubleDouble},
      {MPI_LONG, Element::kInt64},
      {MPI_UNSIGNED_LONG, Element::kUint64},
      {MPI_OFFSET, Element::kInt64},
#ifdef MPI_REAL16
      {MPI_REAL16, Element::kQuad},
#endif
#ifdef MPI_COMPLEX32
      {MPI_COMPLEX32, Element::kQuadComplex},
#endif
  });
  return look_up(table, [predefined](MPI_Datatype named) { return named == predefined; });
}

std::optional<Element> by_part(const ompi_datatype_t* predefined) noexcept {
  static const auto table = std::to_array<std::pair<const opal_datatype_t*, Element>>({
      {&opal_datatype_int8, Element::kInt64},
      {&opal_datatype_int4, Element::kInt32},
      {&opal_datatype_float8, Element::kDouble},
      {&opal_datatype_uint8, Element::kUint64},
      {&opal_datatype_uint4, Element::kUint32},
      {&opal_datatype_float4, Element::kFloat},
      {&opal_datatype_int1, Element::kInt8},
      {&opal_datatype_uint1, Element::kUint8},
      {&opal_datatype_int2, Element::kInt16},
      {&opal_datatype_uint2, Element::kUint16},
      {&opal_datatype_int16, Element::kInt128},
      {&opal_datatype_uint16, Element::kUint128},
      {&opal_datatype_float16, Element::kLongDouble},
      {&opal_datatype_float_complex, Element::kFloatComplex},
      {&opal_datatype_double_complex, Element::kDoubleComplex},
      {&opal_datatype_long_double_complex, Element::kLongDoubleComplex},
      {&opal_datatype_bool, Element::kUint8},
      {&opal_datatype_wchar, Element::kInt32},
  });
  return look_up(table, [predefined](const opal_datatype_t* part) {
    return part->bdt_used == predefined->super.bdt_used && part->size != 0;
  });
}

std::optional<Element> look_up_element(ompi_datatype_t* datatype) noexcept {
  const ompi_datatype_t* const predefined =
      ompi_datatype_get_single_predefined_type_from_args(datatype);
  if (predefined == nullptr) return std::nullopt;
  std::optional<Element> element = by_name(predefined);
  if (!element) element = by_part(predefined);
  return element && size_of(*element) == predefined->super.size ? element : std::nullopt;
}

[[gnu::noinline]] Kernel look_up_kernel(Op op, ompi_datatype_t* datatype) noexcept {
  const std::optional<Element> element = is_dense(datatype) ? element_of(datatype) : std::nullopt;
  return element ? protocol::rma::Operation{op, *element}.kernel() : nullptr;
}

}  // namespace

std::optional<Element> element_of(ompi_datatype_t* datatype) noexcept {
  // One more than the element of each of MPI's named types, by its Fortran handle, once it is
  // known.
  static std::array<std::atomic<std::uint8_t>, kNamedTypes> known{};
  const auto index = static_cast<std::size_t>(datatype->d_f_to_c_index);
  if (ompi_datatype_is_predefined(datatype) == 0 || index >= known.size()) {
    return look_up_element(datatype);
  }
  if (const std::uint8_t number = known[index].load(std::memory_order_relaxed)) [[likely]] {
    return static_cast<Element>(number - 1);
  }
  const std::optional<Element> element = look_up_element(datatype);
  if (element)
    known[index].store(static_cast<std::uint8_t>(*element) + 1, std::memory_order_relaxed);
  return element;
}

std::optional<Op> op_of(const ompi_op_t* op) noexcept {
  static const auto table = std::to_array<std::pair<MPI_Op, Op>>({
      {MPI_SUM, Op::kSum},
      {MPI_REPLACE, Op::kReplace},
      {MPI_NO_OP, Op::kNone},
      {MPI_PROD, Op::kProduct},
      {MPI_MIN, Op::kMin},
      {MPI_MAX, Op::kMax},
      {MPI_LAND, Op::kAnd},
      {MPI_LOR, Op::kOr},
      {MPI_LXOR, Op::kXor},
      {MPI_BAND, Op::kBitAnd},
      {MPI_BOR, Op::kBitOr},
      {MPI_BXOR, Op::kBitXor},
      {MPI_MINLOC, Op::kMinLocation},
      {MPI_MAXLOC, Op::kMaxLocation},
  });
  return look_up(table, [op](MPI_Op named) { return named == op; });
}

Kernel dense_kernel_of(const ompi_op_t* op, ompi_datatype_t* datatype) noexcept {
  constexpr auto kOps = static_cast<std::size_t>(Op::kMaxLocation) + 1;
  static std::array<std::array<std::atomic<Kernel>, kNamedTypes>, kOps> known{};
  const std::optional<Op> known_op = op_of(op);
  const auto index = static_cast<std::size_t>(datatype->d_f_to_c_index);
  if (!known_op || ompi_datatype_is_predefined(datatype) == 0 || index >= kNamedTypes)
    return nullptr;
  std::atomic<Kernel>& entry = known[static_cast<std::size_t>(*known_op)][index];
  Kernel kernel = entry.load(std::memory_order_relaxed);
  if (kernel == nullptr) [[unlikely]] {
    kernel = look_up_kernel(*known_op, datatype);
    entry.store(kernel, std::memory_order_relaxed);
  }
  return kernel;
}

}  // namespace roceway::mca
