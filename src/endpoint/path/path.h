// A route, and what probes have shown of it.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "base/counters/rail_table.h"
#include "base/time.h"
#include "endpoint/path/flows.h"
#include "endpoint/path/routes.h"

namespace roceway::endpoint {

struct Path : Route {
  enum class Health : std::uint8_t { kUntried, kGood, kLost };

  // Rounds of pings, until there is a verdict.
  struct Validation {
    std::uint32_t goal = 0;  // The size that is to pass. 0 while there is no examination.
    std::uint32_t best = 0;  // The largest that has.
    std::uint32_t rounds = 0;
    std::uint32_t pinged = 0;  // The last round in which the engines' answer set off a NIC's ping.
    std::uint16_t silent = 0;  // The last rounds, in which nothing came back.
    std::uint8_t missed = 0;   // Those of them in which another path did answer.
    std::uint8_t narrow = 0;   // Rounds in which only smaller pings came back.
    bool answered = false;     // In this round.
    std::optional<std::uint8_t> peer_flow{};  // To which the pings ask the peer to move.
    Instant silent_since{};
    // The round in which another flow was first answered, or 0, and when.
    std::uint32_t passed_in = 0;
    Instant passed_at{};
    Instant swept{};  // When its other flows were last tried, or else when it began.
  };

  explicit Path(const Route& route) noexcept : Route{route} {}

  [[nodiscard]] bool good() const noexcept { return health == Health::kGood; }
  [[nodiscard]] bool validating() const noexcept { return validation.goal != 0; }
  [[nodiscard]] bool carries_datagrams() const noexcept { return datagrams != Qpn{} && !ud_blocked; }
  void mark_used() noexcept {
    if (!std::exchange(used, true) && status->state == RailState::kIdle) {
      status->state = RailState::kUp;
    }
  }

  Health health = Health::kUntried;
  std::uint32_t mtu = 0;  // Proven.
  bool mtu_confirmed = false;   // No larger one is being tried, so a queue pair may be made for it.
  bool mtu_raised = false;   // Since its queue pair was made.
  bool doubted = false;   // It is good, and has just been silent or given trouble.
  bool used = false;      // It has carried data, so its loss is news.
  bool unreported = false;
  bool was_good = false;
  bool had_queue_pair = false;
  // No flow carries its NICs' datagrams, and RC queue pairs are to show whether theirs do better.
  bool ud_blocked = false;
  std::uint8_t moves = 0;  // Counts its changes of flow, which outdate its queue pairs.
  FlowSweep sweep;
  Qpn datagrams{};  // The peer's queue pair. None where a NIC at either end lacks UD.
  std::uint8_t samples = 0;
  Duration round_trip{};  // The least of the samples.
  Validation validation{};
  std::uint8_t backoffs = 0;  // Each doubles the time to the next examination.
  Instant next_validation = kNever;
  Instant good_since{};
  Instant answered_at{};
  Instant proven{};  // When the peer last showed that it works, at its MTU.
  device::CompletionStatus error =
      device::CompletionStatus::kOk;  // What its queue pair last failed with.
  RailStatus* status = nullptr;
};

}  // namespace roceway::endpoint
