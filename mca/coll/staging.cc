#include "mca/coll/staging.h"

#include <algorithm>

namespace roceway::mca {

void Staging::assign(const void* base, std::size_t count, ompi_datatype_t* datatype) {
  if (const auto range = contiguous(base, count, datatype)) [[likely]] {
    data_ = range->data;
    return;
  }
  parts_.push_back({const_cast<void*>(base), count});
  stage(count * datatype->super.size, datatype);
}

void Staging::assign_padded(const void* base, std::size_t count, ompi_datatype_t* datatype,
                            std::size_t size) {
  parts_.push_back({const_cast<void*>(base), count});
  stage(size, datatype);
  std::fill_n(data_, size, std::byte{});
}

void Staging::assign_parts(const void* base, const int* counts, const int* displacements,
                           ompi_datatype_t* datatype, std::span<collective::Block> blocks) {
  const std::size_t element = datatype->super.size;
  const auto array = contiguous(base, 2, datatype);
  std::size_t packed = 0;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const auto count = static_cast<std::size_t>(counts[i]);
    const std::ptrdiff_t offset = displacements[i] * static_cast<std::ptrdiff_t>(element);
    blocks[i] = {array ? offset : static_cast<std::ptrdiff_t>(packed), count * element};
    packed += blocks[i].size;
    if (!array && count != 0) {
      parts_.push_back({element_at(base, displacements[i], datatype), count});
    }
  }
  if (array) {
    data_ = array->data;
  } else {
    stage(packed, datatype);
  }
}

void Staging::stage(std::size_t size, ompi_datatype_t* datatype) {
  if (size > capacity_) {
    packed_ = std::make_unique_for_overwrite<std::byte[]>(size);
    capacity_ = size;
  }
  data_ = packed_.get();
  OBJ_RETAIN(datatype);
  datatype_ = datatype;
}

void Staging::clear() noexcept {
  data_ = nullptr;
  parts_.clear();
  if (ompi_datatype_t* datatype = std::exchange(datatype_, nullptr)) OBJ_RELEASE(datatype);
}

void Staging::shrink() noexcept {
  parts_ = std::vector<Part>{};
  packed_.reset();
  capacity_ = 0;
}

void Staging::convert(bool packs) noexcept {
  Convertor convertor;
  std::byte* at = data_;
  for (const Part& part : parts_) {
    const MutableBytes packed{at, part.count * datatype_->super.size};
    if (packed.empty()) continue;
    convertor.prepare(part.base, part.count, datatype_, packs);
    if (packs) {
      static_cast<void>(convertor.pack(packed));
    } else {
      convertor.unpack(packed);
    }
    at += packed.size();
  }
}

}  // namespace roceway::mca
