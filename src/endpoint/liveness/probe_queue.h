// Limits how many long-silent peers a rank probes at once.
#pragma once

#include <cstddef>
#include <utility>

#include "base/containers/list.h"

namespace roceway::endpoint {

class ProbeTicket;

// Each peer that is admitted costs pings and descriptors, and a debugger may have stopped
// thousands.
class ProbeQueue {
 public:
  static constexpr std::size_t kMostAdmitted = 32;

  [[nodiscard]] bool any_waiting() const noexcept { return !waiting_.empty(); }
  // Admits `ticket` and returns true, or queues it behind those that came before.
  [[nodiscard]] bool enter(ProbeTicket& ticket) noexcept;
  // An admitted ticket has left. Returns the waiting ticket that is admitted in its place, if any.
  [[nodiscard]] ProbeTicket* pass_on() noexcept;

 private:
  List<ProbeTicket> waiting_;  // Empty unless kMostAdmitted are admitted.
  std::size_t admitted_ = 0;
};

// A connection's entry in a ProbeQueue: waiting, admitted or neither.
class ProbeTicket : public Link<ProbeTicket> {
 public:
  explicit ProbeTicket(ProbeQueue& queue) noexcept : queue_{queue} {}
  ~ProbeTicket() { leave(); }

  [[nodiscard]] bool waits() const noexcept { return linked(); }
  // Enters the queue if need be, and returns whether the ticket is admitted.
  [[nodiscard]] bool apply() noexcept {
    if (!admitted_ && !waits()) admitted_ = queue_.enter(*this);
    return admitted_;
  }
  void leave() noexcept {
    unlink();
    if (!std::exchange(admitted_, false)) return;
    if (ProbeTicket* const next = queue_.pass_on()) next->admitted_ = true;
  }
  // Goes behind the tickets that wait, if any do.
  void give_way() noexcept {
    if (!admitted_ || !queue_.any_waiting()) return;
    leave();
    admitted_ = queue_.enter(*this);
  }

 private:
  ProbeQueue& queue_;
  bool admitted_ = false;
};

inline bool ProbeQueue::enter(ProbeTicket& ticket) noexcept {
  if (admitted_ == kMostAdmitted) {
    waiting_.push_back(ticket);
    return false;
  }
  ++admitted_;
  return true;
}

inline ProbeTicket* ProbeQueue::pass_on() noexcept {
  if (waiting_.empty()) --admitted_;
  return waiting_.pop_front();
}

}  // namespace roceway::endpoint
