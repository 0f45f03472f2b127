// A program's buffer with its datatype, as the payload of a request.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "mca/common/prelude.h"

#include "mca/common/gpu_memory.h"
#include "ompi/datatype/ompi_datatype.h"
#include "opal/datatype/opal_convertor.h"
#include "protocol/request.h"

namespace roceway::mca {

// Open MPI's convertor as a Packer, which the keeper runs too. That is safe because packing and
// unpacking touch only this convertor and the description of a committed datatype, which never
// changes, and count no references.
class Convertor final : public protocol::Packer {
 public:
  Convertor() noexcept { OBJ_CONSTRUCT(&convertor_, opal_convertor_t); }
  Convertor(const Convertor&) = delete;
  Convertor& operator=(const Convertor&) = delete;
  ~Convertor() override { OBJ_DESTRUCT(&convertor_); }

  void prepare(void* base, std::size_t count, ompi_datatype_t* datatype, bool to_send) noexcept;
  [[nodiscard]] std::size_t pack(MutableBytes out) noexcept override;
  void unpack(Bytes in) noexcept override;

 private:
  void unpack_by_blocks(Bytes in) noexcept;

  opal_convertor_t convertor_{};
  // For unpack_by_blocks(): the blocks of the buffer that the convertor has listed, and that are
  // not yet full.
  std::vector<iovec> blocks_;
  std::size_t next_block_ = 0;
};

// `base` plus `offset`, computed in integers because the base may be MPI_BOTTOM, which is null.
[[nodiscard]] inline std::byte* byte_at(const void* base, std::ptrdiff_t offset) noexcept {
  return reinterpret_cast<std::byte*>(address_of(base) + static_cast<std::uint64_t>(offset));
}

// The address of element `index` of an array of `datatype`.
[[nodiscard]] inline std::byte* element_at(const void* base, std::ptrdiff_t index,
                                           const ompi_datatype_t* datatype) noexcept {
  return byte_at(base, index * (datatype->super.ub - datatype->super.lb));
}

// The lowest byte of data in a buffer's first element, which need not lie at the buffer's address.
[[nodiscard]] inline std::byte* first_byte(const void* base,
                                           const ompi_datatype_t* datatype) noexcept {
  return byte_at(base, datatype->super.true_lb);
}

// The data as one range, if it is one.
inline std::optional<protocol::Payload> contiguous(const void* base, std::size_t count,
                                                   const ompi_datatype_t* datatype) noexcept {
  const std::size_t size = count * datatype->super.size;
  if (size != 0 &&
      opal_datatype_is_contiguous_memory_layout(&datatype->super, count > 1 ? 2 : 1) == 0) {
    return std::nullopt;
  }
  return protocol::Payload{first_byte(base, datatype), size};
}

// The GPU that holds the data, or null. One buffer is taken to lie in one kind of memory.
[[nodiscard]] inline gpu::Device* gpu_of(const void* base, std::size_t count,
                                         const ompi_datatype_t* datatype) noexcept {
  if (!gpu::may_be_in_use() || count * datatype->super.size == 0) [[likely]] {
    return nullptr;
  }
  return ask_drivers(first_byte(base, datatype)).device;
}

// The data as one range that the processor may touch, if it is one.
inline std::optional<protocol::Payload> plain(const void* base, std::size_t count,
                                              const ompi_datatype_t* datatype) noexcept {
  return gpu_of(base, count, datatype) == nullptr ? contiguous(base, count, datatype)
                                                  : std::nullopt;
}

class Buffer {
 public:
  // Retains the datatype until clear(), as the program may free it at any time.
  void assign(const void* base, std::size_t count, ompi_datatype_t* datatype) noexcept {
    size_ = count * datatype->super.size;
    gpu::Device* const gpu = gpu_of(base, count, datatype);
    if (const auto range = contiguous(base, count, datatype); range && gpu == nullptr) [[likely]] {
      base_ = range->data;
      return;
    }
    base_ = static_cast<std::byte*>(const_cast<void*>(base));
    count_ = count;
    gpu_ = gpu;
    OBJ_RETAIN(datatype);
    to_pack_ = datatype;
  }
  void clear() noexcept {
    if (to_pack_ != nullptr) end_packing();
  }

  // Each call gives a payload that starts at the beginning of the buffer.
  [[nodiscard]] protocol::Payload payload(bool to_send) {
    return to_pack_ == nullptr ? protocol::Payload{base_, size_} : start_packing(to_send);
  }

 private:
  [[nodiscard]] protocol::Payload start_packing(bool to_send);
  void end_packing() noexcept;

  std::byte* base_ = nullptr;
  std::size_t size_ = 0;
  // Null if the data is contiguous and in the host's memory. The members below serve only other
  // data.
  ompi_datatype_t* to_pack_ = nullptr;
  std::size_t count_ = 0;
  gpu::Device* gpu_ = nullptr;
  // The convertor and the transfer are kept for the next use of the request.
  std::unique_ptr<Convertor> convertor_;
  std::unique_ptr<std::optional<GpuTransfer>> transfer_;
};

}  // namespace roceway::mca
