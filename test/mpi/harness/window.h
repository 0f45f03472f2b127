// Windows of every flavor behind one face, and the kinds of epoch.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "test/mpi/harness/case.h"

namespace roceway::mpi_test {

enum class Flavor : std::uint8_t { kCreated, kAllocated, kDynamic };
inline constexpr std::array kFlavors{Flavor::kCreated, Flavor::kAllocated, Flavor::kDynamic};

enum class Epoch : std::uint8_t { kFence, kStart, kShared, kExclusive, kLockAll };
inline constexpr std::array kEpochs{Epoch::kFence, Epoch::kStart, Epoch::kShared, Epoch::kExclusive,
                                    Epoch::kLockAll};

using Word = std::int64_t;
inline constexpr int kWord = sizeof(Word);

// A window whose memory starts as zeros. The test fails unless osc/roceway serves the window.
class Window {
 public:
  Window(const Group& group, Flavor flavor, int size, MPI_Info info = MPI_INFO_NULL);
  // Created over the caller's memory.
  Window(const Group& group, void* memory, MPI_Aint size, int unit);
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  ~Window() { MPI_Win_free(&handle_); }

  operator MPI_Win() const { return handle_; }
  [[nodiscard]] unsigned char* memory() const { return memory_; }
  [[nodiscard]] Word& word(int index) const { return reinterpret_cast<Word*>(memory_)[index]; }
  // The displacement of a byte of `rank`'s memory.
  [[nodiscard]] MPI_Aint at(int rank, int offset) const { return starts_[rank] + offset; }

  // All ranks call this. Each accesses the next rank in `body`, and can then see what it was sent.
  void in_ring(Epoch epoch, const std::function<void(int target)>& body) const;

  // Accesses of one word in a passive epoch, each with a flush.
  [[nodiscard]] Word get(int rank, int index) const;
  void put(int rank, int index, Word value) const;
  Word fetch_and_op(int rank, int index, MPI_Op op, Word operand = 0) const;
  [[nodiscard]] Word compare_and_swap(int rank, int index, Word expected, Word value) const;

 private:
  Context context_;
  Group group_;
  Bytes own_;
  unsigned char* memory_ = nullptr;
  std::vector<MPI_Aint> starts_;
  MPI_Win handle_ = MPI_WIN_NULL;
};

// Some ranks of a communicator.
class Subset {
 public:
  Subset(const Group& group, const std::vector<int>& ranks);
  Subset(const Subset&) = delete;
  Subset& operator=(const Subset&) = delete;
  ~Subset();

  operator MPI_Group() const { return handle_; }

 private:
  MPI_Group handle_ = MPI_GROUP_NULL;
};

}  // namespace roceway::mpi_test
