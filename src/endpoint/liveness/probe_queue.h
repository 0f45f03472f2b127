// Limits how many long-silent peers a rank probes at once.
#pragma once

#include <cstddef>
#include <utility>

#include "base/containers/list.h"

namespace roceway::endpoint {

// Each peer that is admitted costs pings and descriptors, and a debugger may have stopped
// thousands of peers.
class ProbeQueue {
 public:
  static constexpr std::size_t kMostAdmitted = 32;

  // A connection's place in the queue: waiting, admitted or neither.
  class Entry : public Link<Entry> {
   public:
    explicit Entry(ProbeQueue& queue) noexcept : queue_{queue} {}
    ~Entry() { leave(); }

    [[nodiscard]] bool waits() const noexcept { return linked(); }
    // Enters the queue if need be, and returns whether the entry is admitted.
    [[nodiscard]] bool apply() noexcept {
      if (!admitted_ && !waits()) admitted_ = queue_.enter(*this);
      return admitted_;
    }
    void leave() noexcept {
      unlink();
      if (!std::exchange(admitted_, false)) return;
      if (Entry* const next = queue_.pass_on()) next->admitted_ = true;
    }
    // Goes behind the entries that wait, if any do.
    void give_way() noexcept {
      if (!admitted_ || queue_.waiting_.empty()) return;
      leave();
      admitted_ = queue_.enter(*this);
    }

   private:
    ProbeQueue& queue_;
    bool admitted_ = false;
  };

 private:
  // Admits `entry` and returns true, or queues it behind the entries that came before.
  [[nodiscard]] bool enter(Entry& entry) noexcept {
    if (admitted_ == kMostAdmitted) {
      waiting_.push_back(entry);
      return false;
    }
    ++admitted_;
    return true;
  }
  // An admitted entry has left. Returns the waiting entry that is admitted in its place, if any.
  [[nodiscard]] Entry* pass_on() noexcept {
    if (waiting_.empty()) --admitted_;
    return waiting_.pop_front();
  }

  List<Entry> waiting_;  // Empty unless kMostAdmitted entries are admitted.
  std::size_t admitted_ = 0;
};

}  // namespace roceway::endpoint
