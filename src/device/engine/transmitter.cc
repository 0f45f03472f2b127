#include "device/engine/transmitter.h"

namespace roceway::engine {

void Transmitter::add(const wire::Packet& packet) noexcept {
  const std::size_t size = wire::encoded_size(packet);
  if (packets_ != 0 && size > segment_size_) flush();
  if (packets_ == 0) segment_size_ = size;
  icrc_->encode(static_cast<std::uint16_t>(packets_++), packet, out_);
  const bool full = packets_ == Socket::kMaxSegments || out_.size() + size > Socket::kMaxSendSize;
  if (full || size < segment_size_ || !socket_.can_segment()) flush();
}

void Transmitter::send(const device::Path& path, wire::Icrc& icrc,
                       const wire::Packet& packet) noexcept {
  Writer out{staging_.data()};
  icrc.encode(0, packet, out);
  socket_.send(path, {staging_.data(), out.size()}, 0);
  ++counters_.packets_sent;
  counters_.bytes_sent += out.size();
}

void Transmitter::flush() noexcept {
  if (packets_ == 0) return;
  socket_.send(*path_, Bytes{staging_}.first(out_.size()), packets_ > 1 ? segment_size_ : 0);
  counters_.packets_sent += packets_;
  counters_.bytes_sent += out_.size();
  if (packets_ > 1) ++counters_.segmented_sends;
  packets_ = 0;
  out_ = Writer{staging_.data()};
}

}  // namespace roceway::engine
