// A collective's buffer that is on a GPU, and a copy of it on the host with the same layout.
#pragma once

#include <vector>

#include "gpu/host_buffer.h"
#include "mca/common/buffer.h"

namespace roceway::mca {

// The collective runs on the copy with its own counts and datatypes. So it sends the same messages
// whichever kind of memory a rank has. Only the data is copied, and never a gap.
class Shadow {
 public:
  enum class Use : std::uint8_t { kNone = 0, kRead = 1, kWritten = 2, kBoth = 3 };

  // Adds a part of the buffer. The first part that has any bytes settles in which memory the buffer
  // is. The datatype is not retained.
  void add(const void* start, std::size_t count, ompi_datatype_t* datatype, Use use);
  [[nodiscard]] bool is_needed() const noexcept { return gpu_ != nullptr; }

  // Allocates the copy of the buffer at `base`, after the last add().
  void allocate(const void* base);
  // The address to pass in place of the buffer's, or the buffer's own if no copy is needed.
  [[nodiscard]] void* start() const noexcept { return protocol::rma::memory_at(base_ + distance_); }
  // Open MPI takes two buffers with one address for a call in place. A buffer's data need not begin
  // at its address, so a copy may come to have that of another buffer.
  void keep_apart_from(const Shadow& other) noexcept;
  // load() fills the copy from the GPU, and store() writes the results back.
  void load() const noexcept {
    follow_default_stream(gpu_);
    move(Use::kRead);
  }
  void store() const noexcept { move(Use::kWritten); }

 private:
  struct Part {
    gpu::Layout layout;
    Use use;
  };

  void move(Use use) const noexcept;

  gpu::Device* gpu_ = nullptr;
  bool is_on_host_ = false;
  std::vector<Part> parts_;
  gpu::HostBuffer copy_;
  std::uint64_t base_ = 0;
  std::uint64_t distance_ = 0;  // From an address in the buffer to that in the copy.
};

struct Shadows {
  Shadow input;
  Shadow output;

  // Called after both shadows are allocated.
  void keep_apart() noexcept {
    input.keep_apart_from(output);
    output.keep_apart_from(input);
  }
  void load() const noexcept {
    input.load();
    output.load();
  }
};

}  // namespace roceway::mca
