// What ranks say to each other about windows, among the records of protocol/records.h.
#pragma once

#include <compare>
#include <cstdint>

#include "protocol/records.h"
#include "protocol/rma/memory/regions.h"
#include "protocol/rma/operation.h"
#include "protocol/rma/sync/fair_lock.h"

namespace roceway::protocol::rma {

// A rank's own number for a window. It counts from 1, and does not use one twice.
enum class WindowId : std::uint32_t {};

// What all ranks of a window call it: its rank 0, and that rank's number for it.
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
  std::uint32_t unit = 1;  // Of displacements. Zero if the rank could not get its memory.
  Region region;           // Empty in a dynamic window.
};

// Part of an access: one run of the target's memory. It is followed by a 64-bit stride if `count`
// is more than 1, and by its operand. The channel delivers it once and in order, and the target
// applies it whole under its lock and an AccumulateGuard. That makes accumulates atomic and
// ordered.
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

// Answers come in the order of the steps, and so need not name them. `size` bytes of data follow.
struct Reply {
  record::Kind kind = record::Kind::kRmaReply;
  std::uint8_t zero = 0;
  std::uint16_t size = 0;
  std::uint32_t applied = 0;
};

// Each brings its sender's entry, so a lock or a post spares the origin the question for it.
struct WindowControl {
  enum class What : std::uint8_t {
    kArrived,  // At `round` of a barrier.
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

    kAskRegion,  // Which one holds the address of `region`?
    kRegion,     // It is empty if there is none.
    kForgetRegion,
    kRegionForgotten,
  };

  record::Kind kind = record::Kind::kRmaControl;
  What what{};
  LockMode mode{};
  std::uint8_t urgent = 0;
  WindowName name{};
  std::int32_t rank = 0;  // The sender's, in the window.
  std::uint32_t round = 0;
  WindowId window{};  // These two, and `region` unless the window is dynamic, are of the entry.
  std::uint32_t unit = 0;
  Region region{};
};

}  // namespace roceway::protocol::rma
