// One GPU, and the pinned chunks through which its memory is copied.
#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <vector>

#include "gpu/stream.h"
#include "protocol/rma/memory/layout.h"

namespace roceway::gpu {

using protocol::rma::Layout;

enum class Direction : std::uint8_t { kToHost, kToDevice };

// Any thread may call a Device. Its calls throw Error.
class Device {
 public:
  // The copy of a chunk takes about as long as the driver's calls for it.
  static constexpr std::size_t kChunkSize = std::size_t{256} << 10;
  static constexpr std::size_t kChunks = 32;

  struct Chunk {
    std::byte* memory = nullptr;
    Stream::Event copied = nullptr;
  };

  explicit Device(std::unique_ptr<Stream> stream);

  // Returns null if all chunks are in use.
  [[nodiscard]] Chunk* take_chunk() noexcept;
  // No copy may be open on the chunk.
  void give_back(Chunk& chunk) noexcept;

  // Makes later copies wait for the work that is now in the default stream. Each MPI call starts
  // with this, as many programs leave a cudaMemcpy() or a cudaMemset() unfinished before the call.
  // Work that they launch afterwards may wait for a peer, so a copy must not wait for that.
  void follow_default_stream() { stream_->follow_default_stream(); }

  // Starts to copy between the front of `chunk` and the next `size` bytes of `layout`.
  void start(Direction direction, Layout& layout, Chunk& chunk, std::size_t size);
  void await(const Chunk& chunk) { stream_->await(chunk.copied); }

  // read_now() and write_now() go through a chunk that is kept for them, and return when the copy
  // has been made.
  void read_now(Layout& layout, MutableBytes out);
  void write_now(Layout& layout, Bytes in);

  // Exports memory as a dma-buf, after waiting for the work that a copy would wait for.
  [[nodiscard]] std::optional<DmaBuf> export_memory(MutableBytes memory);

 private:
  std::unique_ptr<Stream> stream_;
  std::array<Chunk, kChunks> chunks_;
  std::mutex free_mutex_;
  std::vector<Chunk*> free_;
  std::mutex reserve_mutex_;
  Chunk& reserve_ = chunks_.back();
};

}  // namespace roceway::gpu
