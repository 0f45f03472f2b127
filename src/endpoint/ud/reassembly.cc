#include "endpoint/ud/reassembly.h"

#include <algorithm>

#include "base/log.h"

namespace roceway::endpoint {
namespace {

constexpr std::size_t units_in(std::size_t size) noexcept {
  return (size + Piece::kUnit - 1) / Piece::kUnit;
}

}  // namespace

Held Holding::take(std::size_t size) noexcept {
  Buffer* const buffer = (size <= kSmall ? small_ : size <= kMedium ? medium_ : large_).take();
  if (buffer == nullptr) panic("there is no memory for a message that has arrived");
  return {buffer, size};
}

Assembly::~Assembly() {
  for (const Partial& partial : partials_) BufferPool::give_back(*partial.held.buffer);
}

bool Assembly::add(const Piece& piece, bool pressing) {
  auto partial = std::find_if(partials_.begin(), partials_.end(),
                              [&](const Partial& known) { return known.number == piece.message; });
  if (partial == partials_.end()) {
    if (!pressing && holding_.crowded()) return false;
    partial = partials_.insert(
        partial, {piece.message, units_in(piece.total), holding_.take(piece.total), {}});
  }
  if (partial->held.size != piece.total) return false;
  copy_bytes(partial->held.bytes().data() + piece.offset, piece.data);
  const std::size_t end = units_in(piece.offset + piece.data.size());
  for (std::size_t unit = piece.offset / Piece::kUnit; unit < end; ++unit) {
    if (!partial->units[unit]) --partial->missing;
    partial->units[unit] = true;
  }
  return true;
}

Held Assembly::take(std::uint32_t number) noexcept {
  Held whole;
  std::erase_if(partials_, [&](const Partial& partial) {
    const std::int32_t ahead = ahead_of(number, partial.number);
    if (ahead < 0) BufferPool::give_back(*partial.held.buffer);
    const bool due = ahead == 0 && partial.missing == 0;
    if (due) whole = partial.held;
    return due || ahead < 0;
  });
  return whole;
}

}  // namespace roceway::endpoint
