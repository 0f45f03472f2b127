// The messages by which ranks ask each other why their job is stuck. They share the program's
// endpoints, but match nothing, need no credit and are not counted.
#pragma once

#include <functional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "protocol/peer/peer.h"

namespace roceway::protocol {

using MonitorMessage = std::vector<std::byte>;

class MonitorMessages {
 public:
  // Keeps `message`, and returns the control that stands for it in a peer's queue.
  [[nodiscard]] record::Control add(MonitorMessage message);
  // Writes a record of at most `room` bytes with the message's next piece. Returns whether that
  // piece was the last.
  [[nodiscard, gnu::cold]] bool pack(record::Control& queued, Writer& out,
                                     std::size_t room) noexcept;

  // Returns false if the record is malformed.
  [[nodiscard, gnu::cold]] bool on_piece(Peer& peer, const record::Control& control, Bytes piece);
  // `bell` is called under the worker's lock when there is a message to take.
  void listen(std::function<void()> bell) noexcept { bell_ = std::move(bell); }
  [[nodiscard]] std::vector<MonitorMessage> take() noexcept { return std::exchange(arrived_, {}); }

 private:
  std::uint32_t last_number_ = 0;
  std::unordered_map<std::uint32_t, MonitorMessage> outgoing_;
  std::unordered_map<const Peer*, MonitorMessage> reassemblies_;
  std::vector<MonitorMessage> arrived_;
  std::function<void()> bell_;
};

}  // namespace roceway::protocol
