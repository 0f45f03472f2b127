// Decides which of a rank's signals, faults and exits its record names as its end.
#pragma once

#include <atomic>
#include <optional>

#include "base/time.h"
#include "report/format.h"

namespace roceway::report {

struct Ending {
  State state = State::kRunning;
  int signal = 0;
  std::optional<int> status{};  // The status of exit() or MPI_Abort.
  const char* message = nullptr;
};

// Any thread may call these methods, also in a signal handler. The first ending that no rank
// survives stays.
class Endings {
 public:
  // A rank that outlives a signal by this much has survived it. Until then it may be writing a
  // checkpoint, and its exit is put down to the signal.
  static constexpr Duration kLongestShutdown = 1min;
  // A rank that outlives a fault by this much has survived it. The program's handler may have
  // jumped out and never return.
  static constexpr Duration kLongestHandler = 5s;

  // Returns whether `ending` is the one that stays.
  bool add(Instant now, const Ending& ending) noexcept;
  // The program's handler is about to see a fault. A `signal` of 0 says that the handler has mended
  // the fault.
  void on_fault(Instant now, int signal) noexcept { fault_.set(now + kLongestHandler, signal); }

  // `otherwise` is the state of a rank that nothing has ended. A rank that is finalized has
  // survived.
  [[nodiscard]] Ending at(Instant now, State otherwise) const noexcept;

 private:
  class RecentSignal {
   public:
    void set(Instant until, int signal) noexcept {
      until_ = until;
      signal_ = signal;
    }
    [[nodiscard]] int at(Instant now) const noexcept {
      const int signal = signal_;
      return now < until_.load() ? signal : 0;
    }

   private:
    std::atomic<Instant> until_{};
    std::atomic<int> signal_{0};
  };

  RecentSignal request_;
  RecentSignal fault_;
  std::atomic<bool> claimed_{false};
  std::atomic<bool> has_last_{false};
  Ending last_;  // Written after claimed_ is set, and before has_last_ is.
};

}  // namespace roceway::report
