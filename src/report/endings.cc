#include "report/endings.h"

namespace roceway::report {

bool Endings::add(Instant now, const Ending& ending) noexcept {
  if (ending.state == State::kSignalled) {
    request_.set(now + kLongestShutdown, ending.signal);
    return false;
  }
  // A handler that exits or aborts only reports the crash.
  const int fault = ending.state <= State::kAborted ? fault_.at(now) : 0;
  if (fault == 0 && ending.state == State::kExited && request_.at(now) != 0) return false;
  if (claimed_.exchange(true)) return false;
  last_ = fault != 0 ? Ending{State::kCrashed, fault} : ending;
  has_last_ = true;
  return true;
}

Ending Endings::at(Instant now, State otherwise) const noexcept {
  if (has_last_) return last_;
  if (otherwise == State::kFinalized) return {otherwise};
  if (const int fault = fault_.at(now)) return {State::kCrashed, fault};
  if (const int request = request_.at(now)) return {State::kSignalled, request};
  return {otherwise};
}

}  // namespace roceway::report
