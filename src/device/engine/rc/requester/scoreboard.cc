#include "device/engine/rc/requester/scoreboard.h"

#include <algorithm>

namespace roceway::engine {

PacketNumber Scoreboard::first_lost() noexcept {
  lost_from_ = std::max(lost_from_, first_);
  while (at(lost_from_).state != State::kLost) ++lost_from_;
  return lost_from_;
}

Scoreboard::Losses Scoreboard::on_response(PacketNumber number) noexcept {
  on_executed(number + 1);
  set_state(at(number), State::kArrived);
  Losses losses;
  if (const std::uint64_t order = evidence(number); order != 0) {
    // The next response to the same request says nothing new of earlier packets.
    if (number != next_response_ || order != response_order_)
      mark_lost(first_, number, order, losses);
    next_response_ = number + 1;
    response_order_ = order;
  }
  return losses;
}

void Scoreboard::on_responses(PacketNumber count) noexcept {
  for (PacketNumber i = 0; i < count; ++i) set_state(entries_[i], State::kArrived);
  next_response_ = first_ + count;
  response_order_ = entries_[count - 1].order;
  executed_ = std::max(executed_, next_response_);
}

Scoreboard::Losses Scoreboard::on_report(PacketNumber end,
                                         const wire::AckExtension& report) noexcept {
  const auto number = [&](std::uint16_t offset) { return std::min(end + offset, this->end()); };
  std::uint64_t order = std::max(std::min(report.probe, transmissions_), evidence(end - 1));
  for (const auto& range : report.held()) order = std::max(order, evidence(number(range.end) - 1));

  on_executed(end);
  Losses losses;
  if (in_flight(true) != 0) mark_lost(first_, end - report.unanswered, order, losses);
  PacketNumber gap = end;
  for (const auto& range : report.held()) {
    mark_lost(gap, number(range.first), order, losses);
    gap = number(range.end);
    for (PacketNumber held = number(range.first); held < gap; ++held) {
      if (!at(held).fetched) set_state(at(held), State::kHeld);
    }
  }
  const bool complete = report.range_count < wire::AckExtension::kMostRanges;
  if (complete) mark_lost(gap, this->end(), order, losses);
  return losses;
}

void Scoreboard::on_executed(PacketNumber end) noexcept {
  for (; executed_ < end; ++executed_) {
    if (Entry& entry = at(executed_); !entry.fetched) set_state(entry, State::kArrived);
  }
}

void Scoreboard::on_refused(PacketNumber number) noexcept {
  set_state(at(number), State::kLost);
  lost_from_ = std::min(lost_from_, number);
}

PacketNumber Scoreboard::retire_arrived() noexcept {
  for (; !entries_.empty() && entries_.front().state == State::kArrived; ++first_) {
    entries_.pop_front();
  }
  return first_;
}

void Scoreboard::clear() noexcept {
  first_ = executed_ = end();
  entries_.clear();
  lost_ = 0;
  in_flight_ = {};
}

std::uint64_t Scoreboard::evidence(PacketNumber number) const noexcept {
  return number < first_ || (*this)[number].repeated ? 0 : (*this)[number].order;
}

void Scoreboard::mark_lost(PacketNumber from, PacketNumber to, std::uint64_t order,
                           Losses& losses) noexcept {
  for (PacketNumber number = from; number < to; ++number) {
    Entry& entry = at(number);
    if (entry.state >= State::kLost || entry.order > order) continue;
    (entry.fetched ? losses.fetched : losses.pushed) += entry.size;
    losses.oldest |= number == first_;
    on_refused(number);
  }
}

}  // namespace roceway::engine
