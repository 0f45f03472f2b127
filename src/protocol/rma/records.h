// What ranks say to each other about windows, among the records of protocol/records.h.
#pragma once

#include <compare>
#include <cstdint>

#include "protocol/records.h"
#include "protocol/rma/memory/regions.h"
#include "protocol/rma/operation.h"
#include "protocol/rma/sync/fair_lock.h"

namespace roceway::protocol::rma {

// A rank's own number for a window. A rank counts them from 1, and never uses a number twice.
enum class WindowId : std::uint32_t {};

// The name by which all ranks know a window: its rank 0, and that rank's number for it.
struct WindowName {
  std::uint32_t job = 0;
  std::uint32_t rank = 0;
  WindowId window{};
  auto operator<=>(const WindowName&) const = default;
};

// What an origin must know of a target's part of a window.
struct Entry {
  [[nodiscard]] bool known() const noexcept { return window != WindowId{}; }

  WindowId window{};
  std::uint32_t unit = 1;  // The displacement unit. Zero if the rank could not get its memory.
  Region region;           // Empty in a dynamic window.
};

// Part of an access: one run of the target's memory. It is followed by a 64-bit stride if `count`
// is more than 1, and by its operand. The endpoint delivers it once and in order, and the target
// applies it whole under the worker's lock and an AccumulateGuard. That makes accumulates atomic
// and ordered.
struct Fragment {
  enum class Answer : std::uint8_t { kNone, kApplied, kData };

  record::Kind kind = record::Kind::kRmaFragment;
  Op op{};
  Element element{};
  Answer answer{};
  WindowId window{};
  std::uint64_t address = 0;
  std::uint32_t length = 0;
  std::uint32_t count = 0;
};

// Answers come in the order of the fragments, and so need not name them. `size` bytes of data
// follow.
struct Reply {
  record::Kind kind = record::Kind::kRmaReply;
  std::uint8_t zero = 0;
  std::uint16_t size = 0;
  std::uint32_t applied = 0;
};

// A control message about a window. Each brings its sender's entry, so a lock or a post spares the
// origin the question for it. Window::on_control() relies on the order of `What`.
struct WindowControl {
  enum class What : std::uint8_t {
    kArrived,  // The sender has reached `round` of a barrier.
    kPosted,
    kCompleted,

    kLock,
    kLocked,
    kUnlock,
    kAskLease,
    kUrgeLease,
    kLease,
    kRecallLease,
    kReturnLease,

    kAskEntry,
    kEntry,

    kAskRegion,  // Asks for the attached region that contains the address of `region`.
    kRegion,     // Answers kAskRegion. `region` is empty if there is none.
    kForgetRegion,
    kRegionForgotten,
  };

  record::Kind kind = record::Kind::kRmaControl;
  What what{};
  LockMode mode{};
  std::uint8_t urgent = 0;
  WindowName name{};
  std::int32_t rank = 0;  // The sender's rank in the window.
  std::uint32_t round = 0;
  // `window` and `unit`, and `region` unless the window is dynamic, are the sender's entry.
  WindowId window{};
  std::uint32_t unit = 0;
  Region region{};
};

}  // namespace roceway::protocol::rma
