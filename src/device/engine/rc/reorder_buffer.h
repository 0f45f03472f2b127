// The requests of an engine that have come behind a gap, kept until their turn.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "device/engine/rc/incoming.h"
#include "wire/ack_extension.h"
#include "wire/packet.h"

namespace roceway::engine {

// Requests take effect in order only, so whatever holds on a lossless path holds on a lossy one.
class ReorderBuffer {
 public:
  struct Held {
    wire::Packet packet;  // Its payload lies in `copy`.
    std::vector<std::byte> copy;
    Stamp arrived;
    std::uint32_t psns = 1;
  };

  // `room` is what all buffers of an engine may still take, by charge().
  explicit ReorderBuffer(std::size_t& room) noexcept : room_{room} {}
  ReorderBuffer(const ReorderBuffer&) = delete;
  ReorderBuffer& operator=(const ReorderBuffer&) = delete;
  ~ReorderBuffer() { clear(); }

  [[nodiscard]] bool empty() const noexcept { return held_.empty(); }
  [[nodiscard]] bool holds(Psn psn) const noexcept { return held_.contains(psn); }
  // Whether `psn` comes right after the last request that is held.
  [[nodiscard]] bool continues_with(Psn psn) const noexcept;
  // Returns false if there is no room.
  [[nodiscard]] bool add(const wire::Packet& request, std::uint32_t psns, Stamp arrived);
  // The first request, unless it is still ahead of `expected`.
  [[nodiscard]] std::optional<Held> take(Psn expected) noexcept;
  // Lists the held ranges in `extension`. All that is held is ahead of `expected`.
  void report(Psn expected, wire::AckExtension& extension) const noexcept;
  void clear() noexcept;

 private:
  // This is a strict order, because all held PSNs lie within kMostAhead.
  struct Earlier {
    bool operator()(Psn a, Psn b) const noexcept { return a.since(b) < 0; }
  };

  std::size_t& room_;
  std::map<Psn, Held, Earlier> held_;
};

}  // namespace roceway::engine
