#include "gpu/device.h"

#include <algorithm>
#include <utility>

namespace roceway::gpu {
namespace {

using protocol::rma::Run;

// The largest pitch that NVIDIA's and AMD's devices report.
constexpr std::int64_t kLargestPitch = (std::int64_t{1} << 31) - 1;
constexpr std::size_t kCopiesAtOnce = 64;

}  // namespace

Device::Device(std::unique_ptr<Stream> stream) : stream_{std::move(stream)} {
  std::byte* memory = stream_->allocate_pinned(kChunks * kChunkSize).data();
  for (Chunk& chunk : chunks_) {
    chunk = {std::exchange(memory, memory + kChunkSize), stream_->make_event()};
    if (&chunk != &reserve_) free_.push_back(&chunk);
  }
}

Device::Chunk* Device::take_chunk() noexcept {
  const std::lock_guard hold{free_mutex_};
  if (free_.empty()) return nullptr;
  Chunk* const chunk = free_.back();
  free_.pop_back();
  return chunk;
}

void Device::give_back(Chunk& chunk) noexcept {
  const std::lock_guard hold{free_mutex_};
  free_.push_back(&chunk);
}

void Device::start(Direction direction, Layout& layout, Chunk& chunk, std::size_t size) {
  std::array<Copy, kCopiesAtOnce> copies;
  std::size_t count = 0;
  std::size_t done = 0;
  const auto add = [&](std::uint64_t address, std::size_t pitch, std::size_t width,
                       std::size_t rows) {
    if (count == copies.size())
      stream_->start({copies.data(), std::exchange(count, 0)}, chunk.copied);
    Copy& copy = copies[count++];
    copy = {{address, pitch}, {address_of(chunk.memory) + done, width}, width, rows};
    if (direction == Direction::kToDevice) std::swap(copy.from, copy.to);
    done += width * rows;
  };
  while (done != size) {
    const Run run = layout.take(size - done);
    if (run.stride >= static_cast<std::int64_t>(run.length) && run.stride <= kLargestPitch) {
      add(run.block(0), run.stride, run.length, run.count);
    } else {
      for (std::uint64_t i = 0; i < run.count; ++i) add(run.block(i), run.length, run.length, 1);
    }
  }
  stream_->start({copies.data(), count}, chunk.copied);
}

void Device::read_now(Layout& layout, MutableBytes out) {
  const std::lock_guard hold{reserve_mutex_};
  while (!out.empty()) {
    const std::size_t size = std::min(out.size(), kChunkSize);
    start(Direction::kToHost, layout, reserve_, size);
    await(reserve_);
    copy_bytes(out.data(), {reserve_.memory, size});
    out = out.subspan(size);
  }
}

void Device::write_now(Layout& layout, Bytes in) {
  const std::lock_guard hold{reserve_mutex_};
  while (!in.empty()) {
    const std::size_t size = std::min(in.size(), kChunkSize);
    copy_bytes(reserve_.memory, in.first(size));
    start(Direction::kToDevice, layout, reserve_, size);
    await(reserve_);
    in = in.subspan(size);
  }
}

std::optional<DmaBuf> Device::export_memory(MutableBytes memory) {
  const std::lock_guard hold{reserve_mutex_};
  // A copy of one byte is what makes the stream wait for the default one.
  Layout first{address_of(memory.data()), 1};
  start(Direction::kToHost, first, reserve_, 1);
  await(reserve_);
  return stream_->export_memory(memory);
}

}  // namespace roceway::gpu
