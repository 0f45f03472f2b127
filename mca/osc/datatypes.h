// Open MPI's datatypes and operations, in the forms that the keeper can work with.
#pragma once

#include <optional>

#include "mca/common/buffer.h"
#include "protocol/rma/operation.h"

namespace roceway::mca {

// Whether it is predefined and has no padding, so that any number of it lie back to back.
[[nodiscard]] inline bool is_dense(const ompi_datatype_t* datatype) noexcept {
  const opal_datatype_t& type = datatype->super;
  return ompi_datatype_is_predefined(datatype) != 0 && type.size != 0 &&
         type.ub - type.lb == static_cast<std::ptrdiff_t>(type.size);
}

// Nothing if it is not built from one predefined type, or from one that has no operations.
[[nodiscard]] std::optional<protocol::rma::Element> element_of(ompi_datatype_t* datatype) noexcept;
// Nothing for one that the program has defined.
[[nodiscard]] std::optional<protocol::rma::Op> op_of(const ompi_op_t* op) noexcept;
// Null unless the datatype is dense, and the operation is predefined and defined on it.
[[nodiscard]] protocol::rma::Operation::Kernel dense_kernel_of(const ompi_op_t* op,
                                                               ompi_datatype_t* datatype) noexcept;

}  // namespace roceway::mca
