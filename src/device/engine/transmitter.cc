#include "device/engine/transmitter.h"

namespace roceway::engine {

void Transmitter::add(const wire::Packet& packet) noexcept {
  const std::size_t size = wire::encoded_size(packet);
  if (packets_ != 0 && size > segment_size_) flush();
  if (packets_ == 0) segment_size_ = size;
  const auto ip_id = static_cast<std::uint16_t>(packets_);

  if (packet.payload.size() <= kMostCopied || copy_all_) {
    wire::encode(flow_, ip_id, packet, out_);
  } else {
    const std::byte* const headers = out_.position();
    wire::encode_headers(packet, out_);
    const std::size_t pad = wire::padding(packet.payload.size());
    const std::uint32_t icrc =
        wire::icrc(flow_, ip_id, {headers, out_.position()}, packet.payload, pad);
    end_piece();
    pieces_[piece_count_++] = {const_cast<std::byte*>(packet.payload.data()),
                               packet.payload.size()};
    wire::encode_trailer(pad, icrc, out_);
  }
  ++packets_;
  size_ += size;
  const bool full = packets_ == Socket::kMaxSegments || size_ + size > Socket::kMaxSendSize;
  if (full || size < segment_size_ || !socket_.can_segment()) flush();
}

void Transmitter::end_piece() noexcept {
  pieces_[piece_count_++] = {piece_start_,
                             static_cast<std::size_t>(out_.position() - piece_start_)};
  piece_start_ = out_.position();
}

void Transmitter::flush() noexcept {
  if (packets_ == 0) return;
  end_piece();
  socket_.send(*path_, std::span{pieces_}.first(piece_count_), packets_ > 1 ? segment_size_ : 0);
  counters_.packets_sent += packets_;
  counters_.bytes_sent += size_;
  if (packets_ > 1) ++counters_.segmented_sends;
  packets_ = size_ = piece_count_ = 0;
  out_ = Writer{staging_.data()};
  piece_start_ = staging_.data();
}

}  // namespace roceway::engine
