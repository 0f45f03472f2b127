// The limit on the memory that a NIC may pin.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace roceway::device {

// Raises the soft limit to the hard one. Returns it, or nothing if there is none.
[[nodiscard]] std::optional<std::size_t> raise_locked_memory_limit() noexcept;

// The limit, that `needed` bytes do not fit it, and how to raise it.
[[nodiscard]] std::string explain_locked_memory(std::size_t needed);

}  // namespace roceway::device
