// Warnings that wait for the ranks of a job to agree on which of them speaks.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/time.h"

namespace roceway {

// Any thread may call any member.
class PendingWarnings {
 public:
  explicit PendingWarnings(std::function<void(const std::string&)> give);

  // Returns at once. `elect` runs on a thread of its own, and says whether this rank is to speak.
  void add(std::string text, std::function<bool()> elect);
  // Waits at most `timeout` for the open elections, and then gives the warnings still undecided.
  void flush(Duration timeout) noexcept;

 private:
  struct State;

  std::shared_ptr<State> state_;  // Shared with the elections, which may outlive this object.
};

}  // namespace roceway
