// Open MPI's datatypes and operations, in the forms that the keeper can work with.
#pragma once

#include <optional>

#include "mca/common/buffer.h"
#include "protocol/rma/operation.h"

namespace roceway::mca {

// Whether the datatype is predefined and has no padding, so that its elements lie back to back.
[[nodiscard]] inline bool is_dense(const ompi_datatype_t* datatype) noexcept {
  const opal_datatype_t& type = datatype->super;
  return ompi_datatype_is_predefined(datatype) != 0 && type.size != 0 &&
         type.ub - type.lb == static_cast<std::ptrdiff_t>(type.size);
}

// The element that a datatype consists of. Gives nothing unless the datatype is built from a single
// predefined type that has operations.
[[nodiscard]] std::optional<protocol::rma::Element> element_of(ompi_datatype_t* datatype) noexcept;
// Gives nothing for an operation that the program has defined.
[[nodiscard]] std::optional<protocol::rma::Op> op_of(const ompi_op_t* op) noexcept;
// The kernel of an operation on a datatype. Null unless the datatype is dense, and the operation is
// predefined and defined on it.
[[nodiscard]] protocol::rma::Operation::Kernel dense_kernel_of(const ompi_op_t* op,
                                                               ompi_datatype_t* datatype) noexcept;

}  // namespace roceway::mca
