// The input or the output of a collective, as the plain bytes that a schedule works on.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "collective/algorithms/algorithms.h"
#include "mca/common/buffer.h"

namespace roceway::mca {

// Contiguous data is used where it lies. Other data is packed into the Staging's own memory, so a
// rank's datatype has no say in its messages.
class Staging {
 public:
  // The assign functions throw std::bad_alloc. They retain the datatype until clear().
  void assign(const void* base, std::size_t count, ompi_datatype_t* datatype);
  // Pads the input with zeros to `size` bytes.
  void assign_padded(const void* base, std::size_t count, ompi_datatype_t* datatype,
                     std::size_t size);
  // For a buffer with one part for each rank, at a displacement in elements. Sets `blocks` to where
  // the parts are in data().
  void assign_parts(const void* base, const int* counts, const int* displacements,
                    ompi_datatype_t* datatype, std::span<collective::Block> blocks);
  void clear() noexcept;

  [[nodiscard]] std::byte* data() const noexcept { return data_; }
  // load() packs the program's buffer, and store() unpacks into it. Contiguous data needs neither.
  void load() noexcept {
    if (datatype_ != nullptr) convert(true);
  }
  void store() noexcept {
    if (datatype_ != nullptr) convert(false);
  }

  [[nodiscard]] std::size_t footprint() const noexcept {
    return capacity_ + parts_.capacity() * sizeof(Part);
  }
  void shrink() noexcept;

 private:
  struct Part {
    void* base;
    std::size_t count;
  };

  void stage(std::size_t size, ompi_datatype_t* datatype);
  void convert(bool packs) noexcept;

  std::byte* data_ = nullptr;
  ompi_datatype_t* datatype_ = nullptr;  // Null if the data is contiguous.
  std::vector<Part> parts_;
  std::unique_ptr<std::byte[]> packed_;
  std::size_t capacity_ = 0;
};

}  // namespace roceway::mca
