#include "congestion/controllers/automatic.h"

#include <algorithm>

namespace roceway::congestion {
namespace {

// A flow starts to compete after so many rounds with a long queue and a window of under a packet.
// Flows of our own would by then have given way too, even those that started with no limit.
constexpr unsigned kRoundsBeforeCompeting = 8;
// A check takes a fortieth of the time, and outlasts the skew of clocks that NTP keeps.
constexpr Duration kCheckInterval = 500ms;
constexpr Duration kShortestCheck = 12ms;
constexpr unsigned kCheckRounds = 3;
// A TCP flow that has half of the queue keeps a quarter of it even after a loss. So the queue
// counts as drained below an eighth of its longest.
constexpr int kDrained = 8;
constexpr Duration kShortestRound = 1us;  // Swift divides by a round's delay.
// A window of under one packet is paced over a round trip, which is taken to lie between these.
constexpr Duration kShortestPacedRound = 10us;
constexpr Duration kLongestPacedRound = 5ms;

}  // namespace

void Automatic::on_sent(Instant /*now*/, std::size_t /*bytes*/, std::size_t in_flight) noexcept {
  tally_.most_in_flight = std::max(tally_.most_in_flight, in_flight);
}

void Automatic::on_sample(Instant now, const Sample& sample) noexcept {
  if (sample.in_fabric) {
    path_.on_sample(now, *sample.in_fabric);
    tally_.least = std::min(tally_.least, *sample.in_fabric);
  }
  if (sample.sent < tally_.start) return;
  end_round(now, now - sample.sent);
  tally_ = {.start = now};
}

void Automatic::end_round(Instant now, Duration round_trip) noexcept {
  const bool timed = tally_.least != Duration::max();
  const Round round{.delay = std::max<Duration>(timed ? tally_.least : round_trip, kShortestRound),
                    .queue = timed ? tally_.least - path_.value() : 0ns,
                    .in_flight = static_cast<double>(tally_.most_in_flight) / packet_,
                    .lost = static_cast<double>(tally_.lost) / packet_,
                    .marked = tally_.marked};
  switch (mode_) {
    case Mode::kYielding:
      yield(now, round);
      break;
    case Mode::kCompeting:
      compete(now, round);
      break;
    case Mode::kChecking:
      check(now, round);
      break;
  }
  const double packets =
      mode_ == Mode::kYielding ? swift_.window() : std::min(ceiling_, cubic_.window());
  window_ = packets < Swift::kOpen ? static_cast<std::size_t>(packets * packet_) : kOpenWindow;
  rate_ = packets < 1 ? packets * packet_ /
                            in_seconds(std::clamp<Duration>(round.delay, kShortestPacedRound,
                                                            kLongestPacedRound))
                      : kLineRate;
}

void Automatic::yield(Instant now, const Round& round) noexcept {
  swift_.on_round(round);
  rounds_ = round.queue > swift_.target() && swift_.window() < 1 ? rounds_ + 1 : 0;
  if (rounds_ < kRoundsBeforeCompeting) return;
  cubic_ = {};
  start_competing(now);
}

void Automatic::start_competing(Instant now) noexcept {
  mode_ = Mode::kCompeting;
  ceiling_ = 2;
  longest_queue_ = {};
  check_at_ = now + kCheckInterval - (now.time_since_epoch() + wall_offset_) % kCheckInterval;
}

void Automatic::compete(Instant now, const Round& round) noexcept {
  cubic_.on_round(now, round);
  ceiling_ = std::min(2 * ceiling_, Swift::kOpen);
  longest_queue_ = std::max(longest_queue_, round.queue);
  if (now < check_at_) return;
  mode_ = Mode::kChecking;
  ceiling_ = 1;
  rounds_ = 0;
}

void Automatic::check(Instant now, const Round& round) noexcept {
  if (++rounds_ < kCheckRounds || now < check_at_ + kShortestCheck) return;
  rounds_ = 0;
  if (round.queue > std::max(swift_.target(), longest_queue_ / kDrained)) {
    start_competing(now);
    return;
  }
  mode_ = Mode::kYielding;
}

}  // namespace roceway::congestion
