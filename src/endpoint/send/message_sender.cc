#include "endpoint/send/message_sender.h"

namespace roceway::endpoint {

// A caller that packs as it goes has to be given a large buffer. A small message is copied out of
// that buffer, so that what is kept until delivery is no larger than it must be.
void MessageSender::add(std::uint8_t id, Buffer& large, std::size_t size) noexcept {
  std::byte* const place = size <= SendBuffers::kMostPacked ? add(id, size) : nullptr;
  if (place == nullptr) {
    MessageHeader::write_type(log_.append(large, kMessageHeaderSize + size), id,
                              MessageHeader::kForListener);
    return;
  }
  copy_bytes(place, large.memory.subspan(SendLog::kOverhead + kMessageHeaderSize, size));
  BufferPool::give_back(large);
}

bool MessageSender::start_logged() noexcept {
  if (!start(log_.next(), log_.registration())) return false;
  end_of_log_ = counts_.sent;
  log_.on_started(end_of_log_ - 1);
  return true;
}

bool MessageSender::start(MutableBytes message, const Registration& registration,
                          const Operation* tail) noexcept {
  MessageHeader::write_counts(message.data(), counts_.sent, counts_.received);
  if (primary_ != nullptr) [[likely]] {
    Lane& lane = *primary_;
    const device::Lkey lkey = registration.regions[lane.device_index].lkey;
    if (tail == nullptr ? !lane.queue_pair()->post_message(message, lkey)
                        : !lane.queue_pair()->post_gathered(
                              message, lkey, tail->local,
                              tail->registration->regions[lane.device_index].lkey)) {
      return false;
    }
    lane.in_flight.on_message_posted();
    lane.path.status->bytes += message.size() + (tail != nullptr ? tail->local.size() : 0);
  } else if (stream_.has_room()) {
    stream_.post(counts_.sent, message);
  } else {
    return false;
  }
  ++counts_.sent;
  return true;
}

void MessageSender::request_ack() noexcept {
  if (primary_ == nullptr) {
    stream_.request_ack();
  } else if (primary_->ready()) {
    primary_->queue_pair()->request_ack();
  }
}

bool MessageSender::on_acknowledged(const Lane& lane) noexcept {
  // A lane that is no longer the primary has had all of its messages delivered.
  const std::uint32_t end = counts_.sent - lane.in_flight.messages();
  if (&lane != primary_ || is_acknowledged(end)) return false;
  acknowledged_ = end;
  return true;
}

bool MessageSender::on_delivered(std::uint32_t count) noexcept {
  if (count - delivered_ - 1 >= counts_.sent - delivered_) return false;
  delivered_ = count;
  if (!is_acknowledged(count)) acknowledged_ = count;
  log_.release(count);
  if (primary_ == nullptr) stream_.on_delivered(count);
  return true;
}

// Nothing has been sent since the lane was closed, so the numbers go on from the peer's count.
std::uint32_t MessageSender::rewind() noexcept {
  const std::uint32_t started = log_.size() - log_.waiting();
  log_.rewind();
  counts_.sent = acknowledged_ = delivered_;
  primary_ = nullptr;
  return started;
}

}  // namespace roceway::endpoint
