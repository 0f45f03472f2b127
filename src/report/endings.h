// Which of the things that have befallen a rank its record names as its end.
#pragma once

#include <atomic>
#include <optional>

#include "base/time.h"
#include "report/format.h"

namespace roceway::report {

struct Ending {
  State state = State::kRunning;
  int signal = 0;
  std::optional<int> status{};  // Of exit() or MPI_Abort.
  const char* message = nullptr;
};

// Any thread may call it, also in a signal handler. The first ending that no rank survives stays.
class Endings {
 public:
  // A rank that outlives a signal by this much has survived it. Until then it may be writing a
  // checkpoint, and its exit is put down to the signal.
  static constexpr Duration kLongestShutdown = 1min;
  // The same for the program's handler of a fault, which may have jumped out and never return.
  static constexpr Duration kLongestHandler = 5s;

  // Returns whether `ending` is the one that stays.
  bool add(Instant now, const Ending& ending) noexcept;
  // The program's handler is about to see a fault. 0 says that it has mended the fault.
  void on_fault(Instant now, int signal) noexcept { fault_.set(now + kLongestHandler, signal); }

  // `otherwise` is the state of a rank that nothing has ended. One that is finalized has survived.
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
  Ending last_;  // Written between those two.
};

}  // namespace roceway::report
