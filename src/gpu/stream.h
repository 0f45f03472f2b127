// A queue of copies between one GPU and the host, as each vendor's driver has it.
#pragma once

#include <cstdint>
#include <optional>

#include "base/bytes.h"
#include "base/os/dma_buf.h"

namespace roceway::gpu {

// `rows` blocks of `width` bytes. On each side, a block starts one pitch after the one before.
struct Copy {
  struct Side {
    std::uint64_t address = 0;
    std::size_t pitch = 0;
  };

  Side from;
  Side to;
  std::size_t width = 0;
  std::size_t rows = 1;
};

// Any thread may call a stream, and keeps the device that it had selected. The calls throw Error.
//
// A stream frees nothing: many programs reset the device before MPI_Finalize, and its handles with
// it.
class Stream {
 public:
  using Event = void*;

  virtual ~Stream() = default;

  [[nodiscard]] virtual MutableBytes allocate_pinned(std::size_t size) = 0;
  [[nodiscard]] virtual Event make_event() = 0;
  // Later copies wait for the work that is in the device's default stream now, and for no other.
  virtual void follow_default_stream() = 0;
  // Returns false if the driver finds the copy's range invalid.
  [[nodiscard]] virtual bool start(const Copy& copy) = 0;
  // The event is to occur when all copies so far have been made.
  virtual void record(Event event) = 0;
  virtual void await(Event event) = 0;
  // Gives nothing if the driver or the memory does not allow the export.
  [[nodiscard]] virtual std::optional<DmaBuf> export_memory(MutableBytes memory) = 0;
};

}  // namespace roceway::gpu
