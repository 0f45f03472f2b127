#include "device/engine/rc/reorder_buffer.h"

#include <algorithm>

#include "device/engine/rc/room.h"

namespace roceway::engine {

bool ReorderBuffer::continues_with(Psn psn) const noexcept {
  return !held_.empty() && held_.rbegin()->first + held_.rbegin()->second.psns == psn;
}

bool ReorderBuffer::add(const wire::Packet& request, std::uint32_t psns, Stamp arrived) {
  const Bytes payload = request.payload;
  if (charge(payload.size()) > room_) return false;
  room_ -= charge(payload.size());
  Held& held = held_.try_emplace(held_.end(), request.psn)->second;
  held = {request, {payload.begin(), payload.end()}, arrived, psns};
  held.packet.payload = held.copy;
  return true;
}

std::optional<ReorderBuffer::Held> ReorderBuffer::take(Psn expected) noexcept {
  if (held_.empty() || held_.begin()->first.since(expected) > 0) return std::nullopt;
  room_ += charge(held_.begin()->second.copy.size());
  return std::move(held_.extract(held_.begin()).mapped());
}

void ReorderBuffer::report(Psn expected, wire::AckExtension& extension) const noexcept {
  std::size_t& count = extension.range_count;
  for (const auto& [psn, held] : held_) {
    const auto first = static_cast<std::uint16_t>(psn.since(expected));
    const auto end = static_cast<std::uint16_t>(first + held.psns);
    if (count != 0 && first <= extension.ranges[count - 1].end) {
      extension.ranges[count - 1].end = std::max(extension.ranges[count - 1].end, end);
    } else if (count == extension.ranges.size()) {
      return;
    } else {
      extension.ranges[count++] = {first, end};
    }
  }
}

void ReorderBuffer::clear() noexcept {
  for (const auto& [psn, held] : held_) room_ += charge(held.copy.size());
  held_.clear();
}

}  // namespace roceway::engine
