#include "endpoint/ud/stream_sender.h"

#include <algorithm>

namespace roceway::endpoint {
namespace {

// A datagram is lost when one that was sent this much later has arrived.
constexpr std::int32_t kReorderingAllowed = 3;
// The least that the timeout of a tail-loss probe adds to the round trip.
constexpr Duration kLeastSlack = 500us;
// A receiver that has had no room is asked again this soon.
constexpr Duration kSlackWithoutCredit = 1ms;
constexpr Duration kLongestProbeTimeout = 250ms;
constexpr std::uint8_t kMostBackoffsWithoutCredit = 3;

}  // namespace

void StreamSender::post(std::uint32_t number, Bytes data) {
  if (idle()) {
    first_message_ = unsent_message_ = number;
    unsent_offset_ = 0;
    unsent_bytes_ = 0;
  }
  messages_.push_back(data);
  unsent_bytes_ += data.size();
  if (urgency_ == Urgency::kAskedAtTail) urgency_ = Urgency::kAsked;
}

void StreamSender::on_new_path() noexcept {
  timeouts_ = 0;
  last_sent_ = {};
}

bool StreamSender::next_range(std::size_t room, Range& range) noexcept {
  while (!lost_.empty() && ahead_of(first_message_, lost_.front().message) < 0) lost_.pop_front();
  if (!lost_.empty()) {
    Range& lost = lost_.front();
    range = lost;
    range.size = static_cast<std::uint16_t>(std::min<std::size_t>(lost.size, room));
    lost.offset += range.size;
    lost.size -= range.size;
    if (lost.size == 0) lost_.pop_front();
    ++counters_.retransmissions;
    return true;
  }
  const std::uint32_t index = unsent_message_ - first_message_;
  if (index == messages_.size()) return false;
  const std::size_t left = messages_[index].size() - unsent_offset_;
  range = {unsent_message_, unsent_offset_, static_cast<std::uint16_t>(std::min(left, room))};
  unsent_offset_ += range.size;
  unsent_bytes_ -= range.size;
  if (range.size == left) {
    ++unsent_message_;
    unsent_offset_ = 0;
  }
  return true;
}

bool StreamSender::poll_datagram(Instant now, std::size_t room, Datagram& datagram) {
  if (idle()) return false;
  room_ = room;
  const std::uint32_t window = std::min<std::uint32_t>(credit_, window_.packets());
  Range range;
  if (in_flight_ < window && next_range(room, range)) {
    const Bytes whole = messages_[range.message - first_message_];
    datagram.fragment = {range.message, range.offset, static_cast<std::uint16_t>(whole.size()),
                         whole.subspan(range.offset, range.size)};
    ++in_flight_;
    const bool is_last = lost_.empty() && unsent() == 0;
    datagram.urgent =
        in_flight_ == window || (is_last ? ack_requested_ : in_flight_ == (window + 1) / 2);
    datagram.exhausted = in_flight_ == credit_ ? credit_ : 0;
    urgency_ = !datagram.urgent ? Urgency::kNone
               : is_last        ? Urgency::kAskedAtTail
                                : Urgency::kAsked;
  } else {
    // The receiver may merely not be running, so it gets a small tail-loss probe and not the data
    // again.
    const bool overdue = now >= deadline();
    // The window may have shrunk below what is in flight, after the last datagram went.
    const bool shut_out =
        urgency_ == Urgency::kNone && in_flight_ != 0 && (unsent() != 0 || !lost_.empty());
    if (!overdue && !shut_out && !(ack_requested_ && unsent() == 0)) return false;
    if (overdue) {
      timeouts_ = std::min<std::uint8_t>(timeouts_ + 1, 16);
      ++counters_.timeouts;
    }
    datagram.fragment = {};
    datagram.urgent = true;
    urgency_ = unsent() == 0 ? Urgency::kAskedAtTail : Urgency::kAsked;
  }
  if (urgency_ == Urgency::kAskedAtTail) ack_requested_ = false;
  last_sent_ = now;
  if (range.size == 0 && !sent_.empty() && sent_.back().open && sent_.back().range.size == 0) {
    sent_.back().time = kNever;
  } else {
    sent_.push_back({range, now, true});
    ++idle_state_.next_datagram;
  }
  datagram.numbered = true;
  datagram.number = idle_state_.next_datagram - 1;
  return true;
}

void StreamSender::close(Sent& sent) noexcept {
  sent.open = false;
  if (sent.range.size != 0) --in_flight_;
}

void StreamSender::on_loss(Instant now, Sent& sent, std::uint32_t number, std::uint32_t delivered) {
  close(sent);
  idle_state_.probe_timeout.on_loss(now);
  if (sent.range.size == 0 || ahead_of(delivered, sent.range.message) < 0) return;
  lost_.push_back(sent.range);
  on_congestion(number);
}

void StreamSender::on_congestion(std::uint32_t number) noexcept {
  if (ahead_of(recovery_start_, number) < 0) return;
  window_.on_congestion(std::max<std::uint32_t>(credit_, 8));
  recovery_start_ = idle_state_.next_datagram;
}

void StreamSender::on_ack(Instant now, const Acknowledgement& ack) {
  const auto first = static_cast<std::uint32_t>(idle_state_.next_datagram - sent_.size());
  const std::int32_t newest = ahead_of(first, ack.largest);
  if (ack.seen != 0 && newest >= -1 && newest < static_cast<std::int32_t>(sent_.size())) {
    if (ack.marked) on_congestion(ack.largest);
    // A receiver that has no room says so only when it is asked.
    if (ack.credit == 0) timeouts_ = std::min(timeouts_, kMostBackoffsWithoutCredit);
    for (std::int32_t index = 0; index <= newest; ++index) {
      Sent& sent = sent_[static_cast<std::size_t>(index)];
      const std::int32_t behind = newest - index;
      if (!sent.open) continue;
      if (behind < 64 && (ack.seen >> behind & 1) != 0) {
        if (behind == 0 && sent.time != kNever) {
          idle_state_.round_trip.on_sample(now - sent.time - ack.delay);
        }
        if (sent.range.size != 0) {
          window_.on_delivered(1);
          timeouts_ = 0;
        }
        close(sent);
      } else if (behind >= kReorderingAllowed || sent.time == kNever ||
                 now - sent.time > idle_state_.round_trip.bound()) {
        on_loss(now, sent, first + static_cast<std::uint32_t>(index), ack.messages);
      }
    }
    credit_ = std::min(ack.credit, kMostCredit);
  }
  while (!sent_.empty() && !sent_.front().open) sent_.pop_front();
}

void StreamSender::on_delivered(std::uint32_t count) noexcept {
  for (; !idle() && ahead_of(first_message_, count) > 0; ++first_message_) messages_.pop_front();
  // Only a peer that is broken counts a message of which some was never sent.
  if (ahead_of(unsent_message_, first_message_) > 0) {
    unsent_message_ = first_message_;
    unsent_offset_ = 0;
  }
  timeouts_ = 0;
  if (idle()) {
    sent_.clear();
    lost_.clear();
    in_flight_ = 0;
    recovery_start_ = idle_state_.next_datagram;
    credit_ = std::max<std::uint8_t>(credit_, 1);
    ack_requested_ = false;
  }
}

Instant StreamSender::deadline() const noexcept {
  if (idle()) return kNever;
  const Duration slack =
      credit_ == 0 ? kSlackWithoutCredit : idle_state_.probe_timeout.slack(last_sent_, kLeastSlack);
  const Duration wait = (idle_state_.round_trip.bound() + slack) * (1 << timeouts_);
  return last_sent_ + std::min(wait, kLongestProbeTimeout);
}

}  // namespace roceway::endpoint
