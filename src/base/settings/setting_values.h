// Reads the values of settings as people type them. Letter case never matters.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/settings/settings.h"
#include "base/time.h"

namespace roceway {

// `text` without the white space and the pairs of quotes around it, which files of variables and
// job scripts leave there. The parsers below take what this returns.
[[nodiscard]] std::string_view bare_value(std::string_view text) noexcept;

// `text` in double quotes, with control characters escaped, so that it is safe in a message.
[[nodiscard]] std::string quote(std::string_view text);

// "4096", "64k", "64 KiB", "1.5MB". Every unit is a power of 1024.
[[nodiscard]] std::optional<std::uint64_t> parse_size(std::string_view text);

// "500ms", "1.5 min", "2h". A bare number is seconds.
[[nodiscard]] std::optional<Duration> parse_duration(std::string_view text);

[[nodiscard]] bool is_auto(std::string_view text);
[[nodiscard]] std::optional<bool> parse_switch(std::string_view text);
[[nodiscard]] std::optional<LogLevel> parse_log_level(std::string_view text);

[[nodiscard]] std::optional<CongestionControl> parse_congestion_control(std::string_view text);
[[nodiscard]] std::optional<NicUse> parse_nic_use(std::string_view text);
[[nodiscard]] std::optional<EndpointUse> parse_endpoint_use(std::string_view text);
// "none", or names such as "no_srq, one-read".
[[nodiscard]] std::optional<NicLimits> parse_nic_limits(std::string_view text);

// "106" or "0x6a".
[[nodiscard]] std::optional<std::uint8_t> parse_byte(std::string_view text);

// "5000", "5000-5100", "5000:5100" or "5000..5100".
[[nodiscard]] std::optional<PortRange> parse_port_range(std::string_view text);

// Names between commas or spaces outside brackets, in their own case. "all" alone gives none.
[[nodiscard]] std::optional<std::vector<std::string>> parse_names(std::string_view text);
[[nodiscard]] bool is_all(std::string_view text);

}  // namespace roceway
