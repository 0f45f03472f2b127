// Message buffers of several layouts, which know every byte that they should hold.
#pragma once

#include <mpi.h>

#include <array>
#include <cstdint>
#include <vector>

#include "test/mpi/harness/check.h"
#include "test/mpi/harness/random.h"

namespace roceway::mpi_test {

enum class Shape : std::uint8_t {
  kPlain,            // MPI_BYTE.
  kShifted,          // Contiguous, but starting after the address that MPI is given.
  kBottom,           // Contiguous, addressed from MPI_BOTTOM.
  kScattered,        // One element of blocks of random lengths.
  kBottomScattered,  // Like kScattered, addressed from MPI_BOTTOM.
  kTriples,          // Elements of 3 bytes in every 5.
  kBackwards,        // Elements of 55 bytes whose blocks descend from 0: a negative lower bound.
};

inline constexpr std::array kShapes{Shape::kPlain,          Shape::kShifted, Shape::kBottom,
                                    Shape::kScattered,      Shape::kTriples, Shape::kBackwards,
                                    Shape::kBottomScattered};

// `size`, rounded up to whole elements.
int rounded_size(Shape shape, int size);

class Buffer {
 public:
  // Holds rounded_size() bytes. They, their gaps and a margin on each side start as filler.
  explicit Buffer(int size, Shape shape = Shape::kPlain);
  Buffer(Buffer&& other) noexcept;
  Buffer& operator=(Buffer&&) = delete;
  ~Buffer();

  static Buffer filled(int size, int seed, Shape shape = Shape::kPlain);

  // The three arguments of an MPI call.
  [[nodiscard]] void* data() const { return data_; }
  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] MPI_Datatype type() const { return type_; }

  [[nodiscard]] int size() const { return size_; }

  void fill(int seed);
  void clear();
  void free_type();

  // Checks that the first `size` bytes are those of `seed`, and that all else is filler.
  void expect(int size, int seed, Place place = Place{}) const;
  // Checks the bytes likewise, and that `status` gives this size.
  void expect(const MPI_Status& status, int size, int seed, Place place = Place{}) const;

 private:
  void lay_out(Shape shape);
  void commit_type(bool from_bottom);
  void scatter(const Bytes& payload, Bytes& memory) const;

  int size_;
  int count_ = 1;
  MPI_Aint extent_ = 0;
  std::vector<MPI_Aint> offsets_;  // Of the blocks of one element.
  std::vector<int> lengths_;
  Bytes memory_;
  void* data_ = nullptr;
  MPI_Datatype type_ = MPI_BYTE;
};

int byte_count(const MPI_Status& status);

}  // namespace roceway::mpi_test
