// A message that still lies in the packets that brought it.
#pragma once

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <span>

#include "base/bytes.h"

namespace roceway {

// The message has a buffer of its own, but is copied there only where its reader needs it in one
// piece. The reader goes from front to back, and names each range by its place in that buffer.
class Scattered {
 public:
  // `pieces` make up the whole message, in order. A piece may already lie in its place.
  Scattered(std::byte* buffer, std::span<const Bytes> pieces) noexcept
      : next_{buffer}, pieces_{pieces} {}

  // Brings `range` into the buffer, except for what take() has passed.
  void gather(Bytes range) noexcept {
    advance_to(range.data() + range.size(), [this](Bytes piece) {
      if (piece.data() != next_) copy_bytes(next_, piece);
    });
  }
  // Hands `range` to `receive` piece by piece, from wherever each lies.
  template <typename Receive>
  void take(Bytes range, Receive receive) {
    gather(range.first(0));
    const auto present = std::min(static_cast<std::size_t>(next_ - range.data()), range.size());
    if (present != 0) receive(range.first(present));
    advance_to(range.data() + range.size(), receive);
  }

 private:
  template <typename Visit>
  void advance_to(const std::byte* end, Visit visit) {
    while (next_ < end) {
      if (current_.empty()) {
        assert(!pieces_.empty());
        current_ = pieces_.front();
        pieces_ = pieces_.subspan(1);
      }
      const std::size_t size = std::min(current_.size(), static_cast<std::size_t>(end - next_));
      visit(current_.first(size));
      current_ = current_.subspan(size);
      next_ += size;
    }
  }

  std::byte* next_;  // In the buffer: the place of the first byte of `current_`.
  Bytes current_;
  std::span<const Bytes> pieces_;  // The pieces after `current_`.
};

}  // namespace roceway
