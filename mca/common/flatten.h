// Where the bytes of a buffer lie, for code that cannot use Open MPI's convertor.
#pragma once

#include "mca/common/buffer.h"
#include "protocol/rma/memory/layout.h"

namespace roceway::mca {

// Walks a derived datatype on its first use, and keeps the result until the datatype is freed.
[[nodiscard]] protocol::rma::Layout flatten_scattered(const void* base, std::size_t count,
                                                      ompi_datatype_t* datatype);

// The layout does not refer to the datatype, which the program may then free.
[[nodiscard]] inline protocol::rma::Layout flatten(const void* base, std::size_t count,
                                                   ompi_datatype_t* datatype) {
  if (count == 0) return {};
  if (const auto range = contiguous(base, count, datatype)) [[likely]] {
    return {address_of(range->data), range->size};
  }
  return flatten_scattered(base, count, datatype);
}

}  // namespace roceway::mca
