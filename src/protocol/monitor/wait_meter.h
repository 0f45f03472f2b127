// Measures how long the program waits in MPI, and for whom.
//
// Two clock readings for each wait would show in the latency. So a wait starts at its first poll
// that finds nothing, and of waits that follow each other closely only a sample is timed, which
// stands for the first kBriefWait of the others. One that lasts longer is noticed at the readings
// that the worker takes anyway, and is timed from there on.
#pragma once

#include <atomic>
#include <cstdint>

#include "progress/keeper.h"
#include "protocol/monitor/traffic_log.h"
#include "statistics/wait_times.h"

namespace roceway::protocol {

// Callers of this class hold the worker's lock, but for a Scope and enter().
class WaitMeter {
 public:
  // Lives for as long as the program is in a call that blocks. The waits of several threads count
  // as one.
  class Scope {
   public:
    explicit Scope(WaitMeter& meter) noexcept : meter_{meter} { meter_.enter(); }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { meter_.leave(); }

   private:
    WaitMeter& meter_;
  };

  // Either pointer may be null. With `times_all`, every wait is timed and not just a sample. With
  // `threads`, several threads may be in a Scope at once.
  WaitMeter(Keeper& lock, const Clock& clock, statistics::WaitTimes* times, TrafficLog* traffic,
            bool times_all, bool threads) noexcept
      : threads_{threads},
        lock_{lock},
        clock_{clock},
        times_{times != nullptr ? *times : unread_times_},
        traffic_{traffic},
        times_all_{times_all} {}

  // Starts a wait. A thread that is still in its Scope calls it too, as another may have left one.
  void enter() noexcept {
    if (state() == State::kOutside) state_.store(State::kEntered, std::memory_order_relaxed);
  }
  void on_idle_poll() noexcept {
    if (state() != State::kEntered) return;
    if (skipped_ >= to_skip_ || threads_) [[unlikely]] {
      begin();
      return;
    }
    // No other thread leaves a Scope, so this needs no locked instruction.
    ++skipped_;
    state_.store(State::kSkipped, std::memory_order_relaxed);
  }
  void on_clock(Instant now, bool receiving) noexcept {
    if (state() != State::kOutside) tick(now, receiving);
  }
  // Is told of a test, or of a probe that does not block. Such calls count as a wait while they
  // follow each other closely.
  void on_test(Instant now, bool posted) noexcept;

  [[nodiscard]] bool is_timing() const noexcept { return state() == State::kTimed; }
  // The program gets something from `peer`. A wait is put down to the last such peer.
  void on_arrival(const Peer* peer) noexcept;
  // A step of a collective has finished. The wait so far was for `peer`, and it goes on.
  void on_step(const Peer* peer) noexcept;

 private:
  enum class State : std::uint8_t {
    kOutside,
    kEntered,  // No poll has been idle yet.
    kSkipped,  // The wait is not in the sample.
    kNoticed,  // The wait is not in the sample, and was going on at `began_`.
    kTimed,
  };

  [[nodiscard]] State state() const noexcept { return state_.load(std::memory_order_relaxed); }
  // Fails if another thread has left its Scope meanwhile.
  [[nodiscard]] bool change(State from, State to) noexcept {
    return state_.compare_exchange_strong(from, to, std::memory_order_relaxed);
  }
  void leave() noexcept {
    if (is_timing()) [[unlikely]] {
      finish();
    }
    state_.store(State::kOutside, std::memory_order_relaxed);
  }
  [[gnu::noinline]] void begin() noexcept;
  void tick(Instant now, bool receiving) noexcept;
  void advance(Instant now) noexcept;
  void finish() noexcept;
  void end_sample(Instant now) noexcept;
  void book(Duration time, Counter* part) noexcept;
  void attribute() noexcept;

  std::atomic<State> state_{State::kOutside};
  const bool threads_;
  bool is_sample_ = false;
  bool receiving_ = false;
  std::uint32_t skipped_ = 0;  // Waits since the last sample.
  std::uint32_t to_skip_ = 0;
  Keeper& lock_;
  const Clock& clock_;
  statistics::WaitTimes unread_times_;
  statistics::WaitTimes& times_;
  TrafficLog* traffic_;
  bool times_all_;
  Instant began_{};
  Instant booked_until_{};
  Instant last_sample_{};  // When the last sample ended.
  Duration unbooked_{};    // The recent time up to `last_sample_`, less all that has been booked.
  Instant last_test_{};
  Duration unattributed_{};  // Time that is booked, and not yet put down to a peer.
  const Peer* last_peer_ = nullptr;
};

}  // namespace roceway::protocol
