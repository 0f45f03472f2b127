// Turns the structures of check/results.h into bytes for another host, and back.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace roceway::check {

// Any change to those structures, to their encoding or to the probes takes a new version.
inline constexpr std::uint32_t kCheckVersion = 4;

// T is HostInfo, Plan or HostResults.
template <typename T>
[[nodiscard]] std::vector<std::byte> save(T value);

// Throws Error, which names `sender`, if the bytes are of another version or are damaged.
template <typename T>
[[nodiscard]] T load(Bytes bytes, const std::string& sender);

}  // namespace roceway::check
