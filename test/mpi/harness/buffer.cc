#include "test/mpi/harness/buffer.h"

#include <algorithm>
#include <utility>

namespace roceway::mpi_test {
namespace {

constexpr unsigned char kFiller = 0xee;
constexpr MPI_Aint kMargin = 256;

int element_size(Shape shape) {
  if (shape == Shape::kTriples) {
    return 3;
  }
  return shape == Shape::kBackwards ? 55 : 1;
}

}  // namespace

int rounded_size(Shape shape, int size) {
  const int element = element_size(shape);
  return (size + element - 1) / element * element;
}

int byte_count(const MPI_Status& status) {
  int count = 0;
  MPI_Get_count(&status, MPI_BYTE, &count);
  return count;
}

Buffer::Buffer(int size, Shape shape) : size_{rounded_size(shape, size)} {
  lay_out(shape);
  memory_.assign(static_cast<std::size_t>(kMargin + extent_ * count_ + kMargin), kFiller);
  data_ = memory_.data() + kMargin;
  if (shape != Shape::kPlain) {
    commit_type(shape == Shape::kBottom || shape == Shape::kBottomScattered);
  }
}

Buffer::Buffer(Buffer&& other) noexcept
    : size_{other.size_},
      count_{other.count_},
      extent_{other.extent_},
      offsets_{std::move(other.offsets_)},
      lengths_{std::move(other.lengths_)},
      memory_{std::move(other.memory_)},
      data_{other.data_},
      type_{std::exchange(other.type_, MPI_BYTE)} {}

Buffer::~Buffer() { free_type(); }

Buffer Buffer::filled(int size, int seed, Shape shape) {
  Buffer buffer{size, shape};
  buffer.fill(seed);
  return buffer;
}

void Buffer::lay_out(Shape shape) {
  const auto add_block = [this](MPI_Aint offset, int length) {
    offsets_.push_back(offset);
    lengths_.push_back(length);
  };
  switch (shape) {
    case Shape::kPlain:
    case Shape::kBottom:
    case Shape::kShifted:
      add_block(shape == Shape::kShifted ? 27 : 0, size_);
      extent_ = size_;
      break;
    case Shape::kScattered:
    case Shape::kBottomScattered: {
      Random random{static_cast<std::uint64_t>(size_)};
      for (int left = size_; left > 0; left -= lengths_.back()) {
        // Never all in one block, which Open MPI would see through.
        add_block(extent_, 1 + random.below(std::clamp(left / 2, 1, 3000)));
        extent_ += lengths_.back() + 1 + random.below(9);
      }
      break;
    }
    case Shape::kTriples:
      add_block(0, 3);
      extent_ = 5;
      count_ = size_ / element_size(shape);
      break;
    case Shape::kBackwards:
      for (MPI_Aint offset = 0; offset > -80; offset -= 16) {
        add_block(offset, 11);
      }
      extent_ = 80;
      count_ = size_ / element_size(shape);
      break;
  }
  if (shape == Shape::kPlain) {
    count_ = size_;
    extent_ = 1;
  }
}

void Buffer::commit_type(bool from_bottom) {
  MPI_Aint base = 0;
  if (from_bottom) {
    MPI_Get_address(std::exchange(data_, MPI_BOTTOM), &base);
  }
  std::vector<MPI_Aint> places = offsets_;
  for (MPI_Aint& place : places) {
    place += base;
  }
  MPI_Datatype blocks = MPI_DATATYPE_NULL;
  MPI_Type_create_hindexed(static_cast<int>(places.size()), lengths_.data(), places.data(),
                           MPI_BYTE, &blocks);
  MPI_Aint lower_bound = 0;
  MPI_Aint span = 0;
  MPI_Type_get_extent(blocks, &lower_bound, &span);
  MPI_Type_create_resized(blocks, lower_bound, extent_, &type_);
  MPI_Type_free(&blocks);
  MPI_Type_commit(&type_);
}

void Buffer::free_type() {
  if (type_ != MPI_BYTE && type_ != MPI_DATATYPE_NULL) {
    MPI_Type_free(&type_);
  }
}

// Open MPI's convertor has no part in this function, so that the function can check the convertor's
// work.
void Buffer::scatter(const Bytes& payload, Bytes& memory) const {
  auto next = payload.begin();
  for (MPI_Aint element = kMargin; next != payload.end(); element += extent_) {
    for (std::size_t block = 0; block < offsets_.size(); ++block) {
      const MPI_Aint length = std::min<MPI_Aint>(lengths_[block], payload.end() - next);
      std::copy_n(next, length, memory.begin() + element + offsets_[block]);
      next += length;
    }
  }
}

void Buffer::fill(int seed) { scatter(pattern(static_cast<std::size_t>(size_), seed), memory_); }

void Buffer::clear() { std::fill(memory_.begin(), memory_.end(), kFiller); }

void Buffer::expect(int size, int seed, Place place) const {
  check_at_most(size, size_, "the message fits its buffer", place);
  Bytes expected(memory_.size(), kFiller);
  scatter(pattern(static_cast<std::size_t>(size), seed), expected);
  if (memory_ != expected) {
    const auto [got, wanted] = std::mismatch(memory_.begin(), memory_.end(), expected.begin());
    fail(place, "0x%02x in place of 0x%02x at offset %td, for %d bytes of seed %d (filler: 0x%02x)",
         *got, *wanted, got - memory_.begin() - kMargin, size, seed, kFiller);
  }
}

void Buffer::expect(const MPI_Status& status, int size, int seed, Place place) const {
  check_equal(byte_count(status), size, "the status gives the message's size", place);
  expect(size, seed, place);
}

}  // namespace roceway::mpi_test
