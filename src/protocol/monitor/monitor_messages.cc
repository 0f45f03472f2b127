#include "protocol/monitor/monitor_messages.h"

#include <algorithm>

namespace roceway::protocol {
namespace {

// With its record, a piece is no more than the inbox gathers of a message in several packets.
constexpr std::size_t kLargestPiece = 1000;

}  // namespace

// While the control is queued, `first` is the message's number, and `second` the bytes that have
// gone.
record::Control MonitorMessages::add(MonitorMessage message) {
  outgoing_.emplace(++last_number_, std::move(message));
  return {.kind = record::Kind::kMonitor, .first = last_number_};
}

bool MonitorMessages::pack(record::Control& queued, Writer& out, std::size_t room) noexcept {
  const Bytes rest = Bytes{outgoing_.find(queued.first)->second}.subspan(queued.second);
  const std::size_t size = std::min({rest.size(), room - sizeof queued, kLargestPiece});
  const bool last = size == rest.size();
  out.raw(record::Control{.kind = record::Kind::kMonitor, .index = last, .size = size});
  out.bytes(rest.first(size));
  queued.second += size;
  if (last) outgoing_.erase(queued.first);
  return last;
}

bool MonitorMessages::on_piece(Peer& peer, const record::Control& control, Bytes piece) {
  if (piece.size() > kLargestPiece) return false;
  peer.liveness.on_monitor_message();
  MonitorMessage& message = reassemblies_[&peer];
  message.insert(message.end(), piece.begin(), piece.end());
  if (control.index == 0) return true;
  arrived_.push_back(std::move(message));
  reassemblies_.erase(&peer);
  if (arrived_.size() == 1 && bell_) bell_();
  return true;
}

}  // namespace roceway::protocol
