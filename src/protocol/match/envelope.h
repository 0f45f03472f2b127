// What MPI matches a message and a receive by.
#pragma once

#include <cstdint>

namespace roceway::protocol {

// The wildcard for a receive's source or tag. As a tag it skips negative tags, which are MPI's own.
inline constexpr std::int32_t kAny = -1;

// Contexts from this one up are Roceway's own, and no communicator's.
inline constexpr std::uint32_t kLowestOwnContext = ~std::uint32_t{15};

struct Envelope {
  std::uint32_t context = 0;  // Only a number: a message may come before its communicator exists.
  std::int32_t source = 0;
  std::int32_t tag = 0;
  bool operator==(const Envelope&) const = default;
};

// A receive is of one of four shapes, by which of source (1) and tag (2) are wildcards.
inline constexpr unsigned kShapes = 4;

constexpr unsigned shape_of(const Envelope& pattern) noexcept {
  return (pattern.source == kAny ? 1U : 0U) | (pattern.tag == kAny ? 2U : 0U);
}
// The one pattern of that shape that can match the message.
constexpr Envelope pattern_for(const Envelope& message, unsigned shape) noexcept {
  return {message.context, (shape & 1) != 0 ? kAny : message.source,
          (shape & 2) != 0 ? kAny : message.tag};
}
// The shapes below this number can match the message.
constexpr unsigned shapes_for(const Envelope& message) noexcept {
  return message.tag < 0 ? 2 : kShapes;
}

}  // namespace roceway::protocol
