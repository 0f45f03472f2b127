#include "gpu/device.h"

#include <algorithm>
#include <cassert>
#include <utility>

#include "base/error.h"

namespace roceway::gpu {
namespace {

using protocol::rma::Run;

// The largest pitch that NVIDIA's and AMD's devices report.
constexpr std::int64_t kLargestPitch = (std::int64_t{1} << 31) - 1;

// A driver refuses a copy that reaches over two allocations, as a datatype may. The halves of a
// refused copy are tried in turn.
void start_copy(Stream& stream, const Copy& copy) {
  if (stream.start(copy)) return;
  if (copy.rows == 1 && copy.width == 1) {
    throw Error{
        "the GPU's driver does not know all of it; look for a buffer that is freed, or shorter "
        "than its count and datatype say"};
  }
  Copy first = copy;
  Copy second = copy;
  if (copy.rows > 1) {
    first.rows /= 2;
    second.rows -= first.rows;
    second.from.address += first.rows * copy.from.pitch;
    second.to.address += first.rows * copy.to.pitch;
  } else {
    first.width /= 2;
    second.width -= first.width;
    second.from.address += first.width;
    second.to.address += first.width;
  }
  start_copy(stream, first);
  start_copy(stream, second);
}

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
  assert(&chunk != &reserve_ && std::ranges::count(free_, &chunk) == 0);
  free_.push_back(&chunk);
}

void Device::start(Direction direction, Layout& layout, Chunk& chunk, std::size_t size) {
  std::size_t done = 0;
  const auto add = [&](std::uint64_t address, std::size_t pitch, std::size_t width,
                       std::size_t rows) {
    Copy copy{{address, pitch}, {address_of(chunk.memory) + done, width}, width, rows};
    if (direction == Direction::kToDevice) std::swap(copy.from, copy.to);
    start_copy(*stream_, copy);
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
  stream_->record(chunk.copied);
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
  stream_->record(reserve_.copied);
  await(reserve_);
  return stream_->export_memory(memory);
}

}  // namespace roceway::gpu
