#include "device/engine/rc/requester/requester_timers.h"

namespace roceway::engine {
namespace {

// What a timeout allows beyond the round trip opposite a verbs peer, where it sends the whole
// window again.
constexpr Duration kVerbsSlack = 8ms;
// Between engines a timeout costs one small query, the tail-loss probe. On a path that has just
// lost a packet, the probe waits only for a reply, or for the next batch of read responses.
constexpr Duration kLossySlack = 25us;
constexpr Duration kLossyReadSlack = 100us;
// Backing off takes neither a timeout nor an RNR wait beyond this.
constexpr Duration kLongestTimeout = 250ms;
constexpr std::uint8_t kMostBackoff = 13;

}  // namespace

void RequesterTimers::on_request_sent(Instant now, Awaiting awaiting) noexcept {
  // A later packet shows an engine a gap, so the timer is for the last packet of a burst.
  const bool put_off = extended_ && backoff_ == 0 && now < waiting_since_ + congestion::kAckDelay;
  if (deadline() == kNever || (put_off && now != restarted_)) restart(now, awaiting);
}

void RequesterTimers::on_progress(Instant now, Awaiting awaiting) noexcept {
  timers_.stop(Timer::kRnrWait);
  backoff_ = setbacks_ = 0;
  waiting_since_ = now;
  restart(now, awaiting);
}

void RequesterTimers::on_reported_loss(Instant now, bool oldest, Awaiting awaiting) noexcept {
  probe_timeout_.on_loss(now);
  if (oldest) count_setback();
  end_backoff_unless_stuck();
  restart(now, awaiting);
}

void RequesterTimers::on_go_back() noexcept {
  count_setback();
  timers_.stop(Timer::kRetransmit);
}

void RequesterTimers::on_rnr_nak(Instant now, wire::Syndrome nak) noexcept {
  setbacks_ = kManySetbacks;
  timers_.stop(Timer::kRetransmit);
  // A receiver that stays unready is computing, and is asked less and less often.
  timers_.set(Timer::kRnrWait,
              now + std::min(kLongestTimeout, wire::rnr_delay(nak) * (1 << backoff_ / 2)));
}

RequesterTimers::Expiry RequesterTimers::on_deadline(Instant now, Awaiting awaiting) noexcept {
  const Duration waited = timeout(now, awaiting);
  const bool overdue = !is_in_rnr_wait() && awaiting != Awaiting::kNothing;
  backoff_ = std::min<std::uint8_t>(backoff_ + 1, kMostBackoff);
  timers_.stop(Timer::kRnrWait);
  if (!overdue) return Expiry::kResume;
  unanswered_ += waited;
  return unanswered_ >= limit_ ? Expiry::kGiveUp : Expiry::kRetry;
}

void RequesterTimers::restart(Instant now, Awaiting awaiting) noexcept {
  if (is_in_rnr_wait()) [[unlikely]] {
    return;
  }
  restarted_ = now;
  timers_.set(Timer::kRetransmit,
              awaiting == Awaiting::kNothing ? kNever : now + timeout(now, awaiting));
}

void RequesterTimers::stop() noexcept {
  timers_.stop(Timer::kRetransmit);
  timers_.stop(Timer::kRnrWait);
}

Duration RequesterTimers::timeout(Instant now, Awaiting awaiting) const noexcept {
  const Duration least = awaiting == Awaiting::kResponses ? kLossyReadSlack : kLossySlack;
  const Duration slack = extended_ ? probe_timeout_.slack(now, least) : kVerbsSlack;
  const Duration first = round_trip_.bound() + slack;
  return std::max(first, std::min(kLongestTimeout, first * (1 << backoff_)));
}

}  // namespace roceway::engine
