// The times at which a transport's connections want to run, the earliest first.
#pragma once

#include <functional>
#include <queue>
#include <utility>
#include <vector>

#include "base/time.h"

namespace roceway::endpoint {

class Connection;

// A connection's deadline moves all the time, so entries are never taken back. A connection adds an
// entry only for an earlier deadline than it has queued, and ignores an entry that is out of date.
class TimerQueue {
 public:
  using Entry = std::pair<Instant, Connection*>;

  void add(Instant due, Connection& connection) { entries_.emplace(due, &connection); }
  [[nodiscard]] bool empty() const noexcept { return entries_.empty(); }
  [[nodiscard]] bool is_due(Instant now) const noexcept { return !empty() && now >= earliest(); }
  // The queue must not be empty for earliest() and pop().
  [[nodiscard]] Instant earliest() const noexcept { return entries_.top().first; }
  [[nodiscard]] Entry pop() noexcept {
    const Entry entry = entries_.top();
    entries_.pop();
    return entry;
  }

 private:
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> entries_;
};

}  // namespace roceway::endpoint
