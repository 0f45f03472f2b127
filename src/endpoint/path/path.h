// A route, and what pings have shown of it.
#pragma once

#include <cstdint>
#include <optional>

#include "base/counters/rail_table.h"
#include "base/timer_table.h"
#include "endpoint/path/flows.h"
#include "endpoint/path/routes.h"

namespace roceway::endpoint {

struct Path : Route {
  enum class State : std::uint8_t {
    kUntried,
    kValid,
    kSuspect,  // The path is still in use, but has just been silent or lost a queue pair.
    kFailed,
  };
  // How far the path has come. Each value implies those between kNeverWorked and itself.
  enum class History : std::uint8_t {
    kNeverWorked,
    kWorked,
    kCarriedData,     // The user is told when such a path fails.
    kLossUnreported,  // The path has failed, and the report waits for a certain successor.
  };
  enum class Timer : std::uint8_t {
    kRevalidation,  // Tries a failed or silent path again, or a narrow one at its full size.
    kCount,
  };

  // A path validation: rounds of pings, until there is a verdict.
  struct Validation {
    std::uint32_t goal = 0;  // The size that is to pass. 0 while no validation runs.
    std::uint32_t best = 0;  // The largest size that has passed.
    std::uint32_t rounds = 0;
    std::uint32_t pinged = 0;  // The last round in which the engines' pong set off a NIC's ping.
    std::uint16_t silent = 0;  // The number of rounds since a ping was last answered.
    std::uint8_t missed = 0;   // The number of silent rounds in which another path did answer.
    std::uint8_t narrow = 0;   // The number of rounds in which only smaller pings were answered.
    bool answered = false;     // A ping was answered in this round.
    std::optional<std::uint8_t> peer_flow{};  // The flow to which the pings ask the peer to move.
    Instant silent_since{};
    // The round in which a ping on another flow was first answered, or 0, and the time of that.
    std::uint32_t passed_in = 0;
    Instant passed_at{};
    Instant scanned{};  // When the other flows were last tried, or else when the validation began.
  };

  explicit Path(const Route& route) noexcept : Route{route} {}

  [[nodiscard]] bool good() const noexcept { return state == State::kValid || is_suspect(); }
  [[nodiscard]] bool is_suspect() const noexcept { return state == State::kSuspect; }
  [[nodiscard]] bool has_worked() const noexcept { return history >= History::kWorked; }
  [[nodiscard]] bool has_carried_data() const noexcept { return history >= History::kCarriedData; }
  [[nodiscard]] bool validating() const noexcept { return validation.goal != 0; }
  [[nodiscard]] bool carries_datagrams() const noexcept {
    return datagrams != Qpn{} && !ud_blocked;
  }

  void mark_used() noexcept {
    if (has_carried_data()) return;
    history = History::kCarriedData;
    if (status->state == RailState::kIdle) status->state = RailState::kUp;
  }
  // Ends the validation, and schedules the next. With `back_off`, the wait after the next
  // validation is twice as long.
  void revalidate_later(Instant now, bool back_off) noexcept {
    // A rail that has carried data is looked for twice a second, unless it keeps failing.
    constexpr Duration kFirstDelay = 500ms;
    constexpr int kMostDoublings = 6;
    validation = {};
    timers.set(Timer::kRevalidation,
               now + kFirstDelay * (1 << std::min<int>(backoffs, kMostDoublings)));
    if (back_off && backoffs < 0xff) ++backoffs;
  }

  State state = State::kUntried;
  History history = History::kNeverWorked;
  std::uint32_t mtu = 0;  // The largest size that is proven to pass.
  // The next four flags are independent properties, and no steps of `state`.
  // No larger MTU is being tried, so a queue pair may be made for `mtu`.
  bool mtu_confirmed = false;
  bool mtu_raised = false;      // The MTU has grown since the path's queue pair was made.
  bool had_queue_pair = false;  // An RC queue pair has been made on the path, at some time.
  // No flow carries the NICs' datagrams, and RC queue pairs are to show whether their flows do
  // better.
  bool ud_blocked = false;
  std::uint8_t moves = 0;  // Counts the path's changes of flow, which outdate its queue pairs.
  FlowScan scan;
  Qpn datagrams{};  // The peer's UD queue pair, or 0 where a NIC at either end lacks UD.
  std::uint8_t samples = 0;
  Duration round_trip{};  // The shortest round trip that was measured.
  Validation validation{};
  std::uint8_t backoffs = 0;  // Each backoff doubles the time to the next validation.
  TimerTable<Timer> timers;
  Instant good_since{};
  Instant answered_at{};
  Instant proven{};  // When the peer last showed that the path works at its MTU.
  // The status with which a queue pair on the path last failed.
  device::CompletionStatus error = device::CompletionStatus::kOk;
  RailStatus* status = nullptr;
};

// A path's round trip is compared with another's once both have this many samples.
inline constexpr std::uint8_t kRoundTripSamples = 3;

// Where a datagram came in.
struct Origin {
  [[nodiscard]] bool on_nic() const noexcept { return device_index != kEngineIndex; }

  std::uint8_t device_index = kEngineIndex;
  device::Path path;
  Qpn source{};
  bool marked = false;  // The datagram had an ECN mark.
  bool is_ping_or_pong = false;
};

}  // namespace roceway::endpoint
