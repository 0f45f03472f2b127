// The limit on the memory that a NIC may pin.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace roceway::device {

// What a transport pins for one NIC before its first message, and a little for its queues. It fits
// the 8 MiB that Linux allows by default.
inline constexpr std::size_t kPinnedAtStart = std::size_t{6} << 20;

// Raises the soft limit to the hard one. Returns the limit, or nothing if locked memory is not
// limited.
[[nodiscard]] std::optional<std::size_t> raise_locked_memory_limit() noexcept;

// Whether the limit also allows what only adds speed: more NICs, deeper queues and huge pages.
[[nodiscard]] bool has_ample_locked_memory() noexcept;

// A message that gives the limit, says that kPinnedAtStart and `more` bytes do not fit it, and
// tells how to raise it.
[[nodiscard]] std::string explain_locked_memory(std::size_t more);

}  // namespace roceway::device
