#include "device/engine/udp/transmitter.h"

#include <cassert>

namespace roceway::engine {

namespace {

// For a smaller batch, the two more system calls of a loan cost more than the copy.
constexpr std::size_t kSmallestLoan = std::size_t{40} << 10;

}  // namespace

void Transmitter::add(const wire::Packet& packet, Loans* loans, std::uint64_t end) noexcept {
  const std::size_t size = wire::encoded_size(packet);
  if (packets_ != 0 && (size > segment_size_ || (loans_ != nullptr && loans != loans_))) flush();
  if (packets_ == 0) {
    segment_size_ = size;
    most_packets_ = can_segment_ ? std::min(Socket::kMaxSegments, Socket::kMaxSendSize / size) : 1;
    loans_ = can_segment_ && size * Socket::kMaxSegments >= kSmallestLoan ? loans : nullptr;
    out_ = Writer{staging_.data()};
  }
  end_ = end;
  icrc_->encode(static_cast<std::uint16_t>(packets_++), packet, out_);
  // Packet by packet, so that these stores drain while the next CRC is computed.
  if (loans_ != nullptr && out_.size() >= kSmallestLoan) fill_slot(out_.size());
  if (packets_ == most_packets_ || size < segment_size_) flush();
}

void Transmitter::add_datagram(wire::Packet packet) noexcept {
  if (wire::encoded_size(packet) > segment_size_) flush();
  packet.psn = Psn{packets_};
  add(packet);
}

void Transmitter::add_run(wire::Packet& packet, std::uint32_t mtu, Loans* loans,
                          std::uint64_t end) noexcept {
  const bool asks = std::exchange(packet.ack_request, false);
  Bytes rest = packet.payload;
  for (; rest.size() > mtu; rest = rest.subspan(mtu), packet.psn = packet.psn + 1) {
    packet.payload = rest.first(mtu);
    add(packet, loans, end);
  }
  packet.payload = rest;
  packet.ack_request = asks;
  add(packet, loans, end);
}

void Transmitter::fill_slot(std::size_t up_to) noexcept {
  if (slot_ == nullptr && socket_.can_lend()) slot_ = slots_.take();
  if (slot_ == nullptr) {
    loans_ = nullptr;
    return;
  }
  const std::size_t end = up_to / kCacheLine * kCacheLine;
  streaming_copy(slot_ + in_slot_, Bytes{staging_}.subspan(in_slot_, end - in_slot_));
  in_slot_ = end;
}

bool Transmitter::lend(std::size_t size) noexcept {
  assert(size <= Socket::kMaxSendSize && loans_ != nullptr);
  fill_slot(size + kCacheLine - 1);
  finish_streaming_copies();
  in_slot_ = 0;
  std::byte* const slot = std::exchange(slot_, nullptr);
  if (!socket_.lend(*path_, {slot, size}, segment_size_, queue_)) {
    slots_.give_back(slot);
    return false;
  }
  loans_->add(slot, end_);
  return true;
}

void Transmitter::flush() noexcept {
  if (packets_ == 0) return;
  const MutableBytes batch = MutableBytes{staging_}.first(out_.size());
  if (slot_ != nullptr && lend(batch.size())) {
    ++counters_.segmented_sends;
    ++counters_.spliced_sends;
  } else if (!socket_.send(*path_, batch, packets_ > 1 ? segment_size_ : 0, queue_)) [[unlikely]] {
    send_singly(batch);
  } else if (packets_ > 1) {
    ++counters_.segmented_sends;
  }
  counters_.packets_sent += packets_;
  counters_.bytes_sent += batch.size();
  packets_ = 0;
}

// Sends the packets of a batch that the route has refused. Every batch is tried whole first, which
// costs little beside these calls. So batches come back with the route that takes them.
void Transmitter::send_singly(MutableBytes batch) noexcept {
  while (!batch.empty()) {
    const MutableBytes packet = batch.first(std::min(segment_size_, batch.size()));
    wire::clear_datagram_psn(packet);
    icrc_->restamp(0, packet);
    static_cast<void>(socket_.send(*path_, packet, 0, queue_));
    batch = batch.subspan(packet.size());
  }
}

}  // namespace roceway::engine
