// The payload of a send whose pieces lie apart. The transport packs them as it would a derived
// datatype.
#pragma once

#include <algorithm>
#include <cstring>

#include "collective/schedule.h"
#include "protocol/request.h"

namespace roceway::collective {

class Pieces final : public protocol::Packer {
 public:
  // Borrows `step`, whose first piece is at `first`.
  [[nodiscard]] protocol::Payload payload(const Step& step, std::byte* first) noexcept {
    if (step.count == 1) return {first, step.size};
    step_ = &step;
    first_ = first;
    packed_ = 0;
    return {nullptr, step.bytes(), this};
  }

 private:
  std::size_t pack(MutableBytes out) noexcept override {
    const std::size_t total = std::min(out.size(), step_->bytes() - packed_);
    std::size_t piece = packed_ / step_->size;
    std::size_t within = packed_ % step_->size;
    for (std::size_t done = 0; done < total; ++piece, within = 0) {
      const std::size_t size = std::min(total - done, step_->size - within);
      std::memcpy(&out[done], first_ + piece * step_->stride + within, size);
      done += size;
    }
    packed_ += total;
    return total;
  }
  void unpack(Bytes /*in*/) noexcept override {}  // A receive has one piece.

  const Step* step_ = nullptr;
  const std::byte* first_ = nullptr;
  std::size_t packed_ = 0;
};

}  // namespace roceway::collective
