// MPI's puts, gets and accumulates, with and without a request.
#include <array>
#include <cstring>
#include <type_traits>

#include "mca/common/flatten.h"
#include "mca/osc/datatypes.h"
#include "mca/osc/gpu_buffers.h"
#include "mca/osc/module.h"
#include "mca/osc/request.h"

namespace roceway::mca {
namespace {

namespace rma = protocol::rma;

// `request` is null for the calls that have none.
int issue(ompi_win_t* window, int rank, std::ptrdiff_t displacement, rma::AccessParams&& order,
          ompi_request_t** request) noexcept {
  if (gpu::may_be_in_use()) [[unlikely]] {
    stage_gpu_buffers(order);
  }
  if (request != nullptr) {
    return WindowRequest::issue(window, rank, displacement, std::move(order), request);
  }
  return error_code(Module::of(window).window().access(rank, displacement, std::move(order)));
}

// As with a message, the side that receives may have room to spare.
bool fit(rma::Layout& receiving, const rma::Layout& sending) noexcept {
  if (receiving.size() < sending.size()) return false;
  receiving.shorten_to(sending.size());
  return true;
}

// Turns `order` into an accumulate with `op`. Returns an MPI error code.
int make_atomic(rma::AccessParams& order, std::optional<rma::Op> op,
                ompi_datatype_t* datatype) noexcept {
  if (!op) return MPI_ERR_OP;
  order.op = *op;
  order.atomic = true;
  if (order.target.size() == 0) return MPI_SUCCESS;
  const std::optional<rma::Element> element = element_of(datatype);
  // Open MPI lets any datatype be replaced or read, and then only bytes are atomic.
  if (!element && *op != rma::Op::kReplace && *op != rma::Op::kNone) return MPI_ERR_TYPE;
  order.element = element.value_or(rma::Element::kUint8);
  if (order.target.size() % size_of(order.element) != 0) return MPI_ERR_TYPE;
  return rma::Operation{order.op, order.element}.defined() ? MPI_SUCCESS : MPI_ERR_OP;
}

// Most accesses are of one word, which takes less time to copy than to call the C library for.
[[gnu::always_inline]] inline void copy_mostly_a_word(void* to, const void* from,
                                                      std::size_t size) noexcept {
  if (size == 8) {
    std::memcpy(to, from, 8);
  } else if (size == 4) {
    std::memcpy(to, from, 4);
  } else {
    std::memcpy(to, from, size);
  }
}

template <typename... Buffers>
[[gnu::always_inline]] inline bool are_on_host(Buffers... buffers) noexcept {
  return !gpu::may_be_in_use() || ((ask_drivers(buffers).device == nullptr) && ...);
}

// Most accesses have the same number of one named type at both ends. In memory that is mapped here,
// such an access takes less time than its Order would take to make. Returns whether the access was
// done.
template <typename Perform>
[[gnu::always_inline]] inline bool try_directly(ompi_win_t* handle, int rank,
                                                std::ptrdiff_t displacement, int count,
                                                const ompi_datatype_t* datatype, bool atomic,
                                                const Perform& perform) noexcept {
  rma::Window& window = Module::of(handle).window();
  return window.has_neighbours() && count > 0 && is_dense(datatype) &&
         window.try_directly(rank, displacement, count * datatype->super.size, atomic, perform);
}

// `result` is null unless the call fetches.
[[gnu::always_inline]] inline bool try_to_accumulate_directly(const void* origin, void* result,
                                                              int count, ompi_datatype_t* datatype,
                                                              int rank, std::ptrdiff_t displacement,
                                                              const ompi_op_t* op,
                                                              ompi_win_t* window) noexcept {
  if (origin == result || !Module::of(window).window().has_neighbours()) return false;
  const rma::Operation::Kernel kernel = dense_kernel_of(op, datatype);
  return kernel != nullptr && are_on_host(origin, result) &&
         try_directly(window, rank, displacement, count, datatype, true, [=](MutableBytes target) {
           if (result != nullptr) copy_mostly_a_word(result, target.data(), target.size());
           kernel(target, static_cast<const std::byte*>(origin));
         });
}

[[gnu::always_inline]] inline int put(const void* origin, int count, ompi_datatype_t* datatype,
                                      int rank, std::ptrdiff_t displacement, int target_count,
                                      ompi_datatype_t* target_datatype, ompi_win_t* window,
                                      ompi_request_t** request) noexcept {
  const auto copy = [origin](MutableBytes to) { copy_mostly_a_word(to.data(), origin, to.size()); };
  if (request == nullptr && datatype == target_datatype && count == target_count &&
      are_on_host(origin) &&
      try_directly(window, rank, displacement, count, datatype, false, copy)) {
    return MPI_SUCCESS;
  }
  rma::AccessParams order{.op = rma::Op::kReplace,
                          .target = flatten(nullptr, target_count, target_datatype),
                          .operand = flatten(origin, count, datatype)};
  if (!fit(order.target, order.operand)) return MPI_ERR_TRUNCATE;
  return issue(window, rank, displacement, std::move(order), request);
}

[[gnu::always_inline]] inline int get(void* origin, int count, ompi_datatype_t* datatype, int rank,
                                      std::ptrdiff_t displacement, int target_count,
                                      ompi_datatype_t* target_datatype, ompi_win_t* window,
                                      ompi_request_t** request) noexcept {
  const auto copy = [origin](Bytes from) { copy_mostly_a_word(origin, from.data(), from.size()); };
  if (request == nullptr && datatype == target_datatype && count == target_count &&
      are_on_host(origin) &&
      try_directly(window, rank, displacement, count, datatype, false, copy)) {
    return MPI_SUCCESS;
  }
  rma::AccessParams order{.target = flatten(nullptr, target_count, target_datatype),
                          .result = flatten(origin, count, datatype)};
  if (!fit(order.result, order.target)) return MPI_ERR_TRUNCATE;
  return issue(window, rank, displacement, std::move(order), request);
}

[[gnu::always_inline]] inline int accumulate(const void* origin, int count,
                                             ompi_datatype_t* datatype, int rank,
                                             std::ptrdiff_t displacement, int target_count,
                                             ompi_datatype_t* target_datatype, ompi_op_t* op,
                                             ompi_win_t* window,
                                             ompi_request_t** request) noexcept {
  if (op == MPI_NO_OP) return MPI_ERR_OP;
  if (request == nullptr && datatype == target_datatype && count == target_count &&
      try_to_accumulate_directly(origin, nullptr, count, datatype, rank, displacement, op,
                                 window)) {
    return MPI_SUCCESS;
  }
  rma::AccessParams order{.target = flatten(nullptr, target_count, target_datatype),
                          .operand = flatten(origin, count, datatype)};
  if (!fit(order.target, order.operand)) return MPI_ERR_TRUNCATE;
  if (const int error = make_atomic(order, op_of(op), target_datatype)) return error;
  return issue(window, rank, displacement, std::move(order), request);
}

int get_accumulate(const void* origin, int count, ompi_datatype_t* datatype, void* result,
                   int result_count, ompi_datatype_t* result_datatype, int rank,
                   std::ptrdiff_t displacement, int target_count, ompi_datatype_t* target_datatype,
                   ompi_op_t* op, ompi_win_t* window, ompi_request_t** request) noexcept {
  // Open MPI does not check the result's arguments.
  if (result_count < 0) return MPI_ERR_COUNT;
  if (result_datatype == nullptr || result_datatype == MPI_DATATYPE_NULL ||
      ompi_datatype_is_committed(result_datatype) == 0) {
    return MPI_ERR_TYPE;
  }
  if (request == nullptr && result_datatype == target_datatype && result_count == target_count &&
      (op == MPI_NO_OP || (datatype == target_datatype && count == target_count)) &&
      try_to_accumulate_directly(origin, result, target_count, target_datatype, rank, displacement,
                                 op, window)) {
    return MPI_SUCCESS;
  }
  rma::AccessParams order{.target = flatten(nullptr, target_count, target_datatype),
                          .operand = flatten(origin, op == MPI_NO_OP ? 0 : count, datatype),
                          .result = flatten(result, result_count, result_datatype)};
  if (order.operand.size() > order.target.size() || !fit(order.result, order.target)) {
    return MPI_ERR_TRUNCATE;
  }
  if (const int error = make_atomic(order, op_of(op), target_datatype)) return error;
  if (op != MPI_NO_OP && order.operand.size() < order.target.size()) {
    // All of the target is fetched, and then its start is fetched again and changed.
    const int error = issue(
        window, rank, displacement,
        {.element = order.element, .atomic = true, .target = order.target, .result = order.result},
        nullptr);
    if (error != MPI_SUCCESS) return error;
    if (order.operand.size() == 0) {
      order.op = rma::Op::kNone;
    } else {
      order.target.shorten_to(order.operand.size());
      order.result.shorten_to(order.operand.size());
    }
  }
  return issue(window, rank, displacement, std::move(order), request);
}

int fetch_and_op(const void* origin, void* result, ompi_datatype_t* datatype, int rank,
                 std::ptrdiff_t displacement, ompi_op_t* op, ompi_win_t* window) noexcept {
  if (try_to_accumulate_directly(origin, result, 1, datatype, rank, displacement, op, window))
    return MPI_SUCCESS;
  return get_accumulate(origin, 1, datatype, result, 1, datatype, rank, displacement, 1, datatype,
                        op, window, nullptr);
}

int compare_and_swap(const void* origin, const void* compare, void* result,
                     ompi_datatype_t* datatype, int rank, std::ptrdiff_t displacement,
                     ompi_win_t* window) noexcept {
  const std::size_t size = datatype->super.size;
  const auto swap = [=](MutableBytes target) {
    const auto with_size = [&](auto bytes) {
      std::array<std::byte, rma::kLargestElement> before;  // NOLINT(*-member-init)
      std::memcpy(before.data(), target.data(), bytes);
      if (std::memcmp(before.data(), compare, bytes) == 0)
        std::memcpy(target.data(), origin, bytes);
      std::memcpy(result, before.data(), bytes);
    };
    if (size == 8) {
      with_size(std::integral_constant<std::size_t, 8>{});
    } else if (size == 4) {
      with_size(std::integral_constant<std::size_t, 4>{});
    } else {
      with_size(size);
    }
  };
  if (element_of(datatype) && are_on_host(origin, compare, result) &&
      try_directly(window, rank, displacement, 1, datatype, true, swap)) {
    return MPI_SUCCESS;
  }
  // `origin` and `compare` may lie in different kinds of memory. An operand of this size is not
  // kept past the call.
  std::array<std::byte, 2 * rma::kLargestElement> on_host;  // NOLINT(*-member-init)
  if (gpu::may_be_in_use() && size <= rma::kLargestElement) [[unlikely]] {
    move_memory(on_host.data(), std::exchange(origin, on_host.data()), size);
    move_memory(on_host.data() + size, std::exchange(compare, on_host.data() + size), size);
  }
  const auto distance = static_cast<std::int64_t>(address_of(compare) - address_of(origin));
  const rma::Run both{0, size, 2, distance};
  rma::AccessParams order{.target = flatten(nullptr, 1, datatype),
                          .operand = {address_of(origin), {&both, 1}, 1, 0},
                          .result = {address_of(result), size}};
  if (const int error = make_atomic(order, rma::Op::kCompareSwap, datatype)) return error;
  if (size != size_of(order.element) || !order.target.contiguous() || order.target.address() != 0) {
    return MPI_ERR_TYPE;
  }
  return issue(window, rank, displacement, std::move(order), nullptr);
}

// The form of an access that has no request. Its parameters are deduced from the entry of Open
// MPI's module to which it is assigned.
template <auto Function, typename... Parameters>
int without_request(Parameters... arguments) noexcept {
  return Function(arguments..., nullptr);
}

}  // namespace

void fill_in_accesses(ompi_osc_base_module_t& module) noexcept {
  module.osc_rput = put;
  module.osc_rget = get;
  module.osc_raccumulate = accumulate;
  module.osc_rget_accumulate = get_accumulate;
  module.osc_put = without_request<put>;
  module.osc_get = without_request<get>;
  module.osc_accumulate = without_request<accumulate>;
  module.osc_get_accumulate = without_request<get_accumulate>;
  module.osc_fetch_and_op = fetch_and_op;
  module.osc_compare_and_swap = compare_and_swap;
}

}  // namespace roceway::mca
