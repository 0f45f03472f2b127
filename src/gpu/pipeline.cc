#include "gpu/pipeline.h"

#include <algorithm>
#include <utility>

namespace roceway::gpu {

void Pipeline::fetch(Stage& stage) {
  if (stage.chunk != nullptr || layout_.size() == 0) return;
  stage.chunk = device_.take_chunk();
  if (stage.chunk == nullptr) return;
  stage.size = std::min<std::size_t>(layout_.size(), Device::kChunkSize);
  device_.start(Direction::kToHost, layout_, *stage.chunk, stage.size);
  stage.copying = true;
}

void Pipeline::send(Stage& stage) {
  stage.size = stage.used;
  device_.start(Direction::kToDevice, layout_, *stage.chunk, stage.size);
  stage.copying = true;
}

void Pipeline::await_copy(Stage& stage) {
  if (std::exchange(stage.copying, false)) device_.await(*stage.chunk);
}

void Pipeline::release(Stage& stage) noexcept {
  if (stage.chunk != nullptr) device_.give_back(*stage.chunk);
  stage = {};
}

void Pipeline::read(MutableBytes out) {
  while (!out.empty()) {
    fetch(current_);
    if (current_.chunk == nullptr) {
      device_.read_now(layout_, out);
      return;
    }
    fetch(other_);
    await_copy(current_);
    const std::size_t size = std::min(out.size(), current_.size - current_.used);
    copy_bytes(out.data(), {current_.chunk->memory + current_.used, size});
    out = out.subspan(size);
    current_.used += size;
    if (current_.used != current_.size) return;
    release(current_);
    std::swap(current_, other_);
  }
}

void Pipeline::write(Bytes in) {
  while (!in.empty()) {
    if (current_.chunk == nullptr) current_.chunk = device_.take_chunk();
    if (current_.chunk == nullptr) {
      device_.write_now(layout_, in);
      return;
    }
    const std::size_t size = std::min(in.size(), Device::kChunkSize - current_.used);
    copy_bytes(current_.chunk->memory + current_.used, in.first(size));
    in = in.subspan(size);
    current_.used += size;
    if (current_.used != Device::kChunkSize) return;
    send(current_);
    await_copy(other_);
    release(other_);
    std::swap(current_, other_);
  }
}

void Pipeline::finish() {
  if (current_.size == 0 && current_.used != 0) send(current_);
  for (Stage* const stage : {&other_, &current_}) {
    await_copy(*stage);
    release(*stage);
  }
}

}  // namespace roceway::gpu
