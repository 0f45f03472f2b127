// A program's buffer with its datatype, as the payload of a request.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "mca/common/prelude.h"

#include "ompi/datatype/ompi_datatype.h"
#include "opal/datatype/opal_convertor.h"
#include "protocol/request.h"

namespace roceway::mca {

// The keeper runs it too. That is safe because packing and unpacking touch only this convertor and
// the description of a committed datatype, which never changes, and count no references.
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
  // For that: the blocks of the buffer that the convertor has listed, and that are not yet full.
  std::vector<iovec> blocks_;
  std::size_t next_block_ = 0;
};

// The data as one range, if it is one.
inline std::optional<protocol::Payload> contiguous(const void* base, std::size_t count,
                                                   const ompi_datatype_t* datatype) noexcept {
  const std::size_t size = count * datatype->super.size;
  if (size != 0 &&
      opal_datatype_is_contiguous_memory_layout(&datatype->super, count > 1 ? 2 : 1) == 0) {
    return std::nullopt;
  }
  // Through integers: the base may be MPI_BOTTOM, which is null.
  const std::uint64_t start =
      address_of(base) + static_cast<std::uint64_t>(datatype->super.true_lb);
  return protocol::Payload{reinterpret_cast<std::byte*>(start), size};
}

class Buffer {
 public:
  // Holds on to the datatype until clear(), as the program may free it at any time.
  void assign(const void* base, std::size_t count, ompi_datatype_t* datatype) noexcept {
    base_ = static_cast<std::byte*>(const_cast<void*>(base));
    count_ = count;
    size_ = count * datatype->super.size;
    if (const auto range = contiguous(base, count, datatype)) [[likely]] {
      base_ = range->data;
    } else {
      OBJ_RETAIN(datatype);
      scattered_ = datatype;
    }
  }
  void clear() noexcept {
    if (ompi_datatype_t* datatype = std::exchange(scattered_, nullptr)) OBJ_RELEASE(datatype);
  }

  // From the start of the buffer, each time.
  [[nodiscard]] protocol::Payload payload(bool to_send) {
    if (scattered_ == nullptr) return {base_, size_};
    if (!convertor_) convertor_ = std::make_unique<Convertor>();
    convertor_->prepare(base_, count_, scattered_, to_send);
    return {nullptr, size_, convertor_.get()};
  }

 private:
  std::byte* base_ = nullptr;
  std::size_t count_ = 0;
  std::size_t size_ = 0;
  ompi_datatype_t* scattered_ = nullptr;  // Null if the data is contiguous.
  std::unique_ptr<Convertor> convertor_;  // Kept for the next use of the request.
};

}  // namespace roceway::mca
