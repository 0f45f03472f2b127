// Goes once through a buffer on a GPU. While the processor works on one chunk, the GPU copies
// another.
#pragma once

#include "gpu/device.h"

namespace roceway::gpu {

// One thread at a time may call a pipeline. A pipeline either reads or writes, and the calls throw
// Error. It holds at most two chunks, and if the device has none to spare it copies without
// overlap.
class Pipeline {
 public:
  Pipeline(Device& device, Layout layout) noexcept : device_{device}, layout_{std::move(layout)} {}
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline() = default;

  // The buffer must have as many bytes left as read() or write() is given.
  void read(MutableBytes out);
  void write(Bytes in);
  // Returns when all that was written is on the device. Must be called before the pipeline is
  // destroyed, unless the whole buffer has been read.
  void finish();

 private:
  struct Stage {
    Device::Chunk* chunk = nullptr;
    std::size_t size = 0;  // Bytes of the copy that was started on the chunk.
    std::size_t used = 0;  // Bytes that the processor has read or written.
    bool copying = false;
  };

  void fetch(Stage& stage);
  void send(Stage& stage);
  void await_copy(Stage& stage);
  void release(Stage& stage) noexcept;

  Device& device_;
  Layout layout_;
  Stage current_;
  Stage other_;  // The stage after the current one in reading, and before it in writing.
};

}  // namespace roceway::gpu
