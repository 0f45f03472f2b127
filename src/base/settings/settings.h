// Every setting, and the one table that parsing, MCA registration and the reference come from.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/settings/congestion_control.h"
#include "base/time.h"

namespace roceway {

enum class LogLevel : std::uint8_t { kError, kWarning, kInfo };

enum class NicUse : std::uint8_t { kAuto, kOff, kRequired };

enum class EndpointUse : std::uint8_t { kAuto, kRc, kUd };

// What a NIC is to be treated as lacking.
struct NicLimits {
  bool no_srq = false;
  bool no_inline = false;
  bool no_atomics = false;
  bool no_ud = false;
  bool one_read = false;
  bool small_messages = false;
  bool operator==(const NicLimits&) const = default;
};

// The limits where rc_peers is auto: how many busy peers get RC, and how many peers in all,
// counting those that get RC only for large transfers between NICs.
inline constexpr std::size_t kUsualRcPeers = 128;
inline constexpr std::size_t kMostAutomaticRcPeers = 2048;

// Both ends included.
struct PortRange {
  std::uint16_t first = 0;
  std::uint16_t last = 0;
  bool operator==(const PortRange&) const = default;
};

// The table in settings.cc gives each field's meaning, default and range.
struct Settings {
  // The table's defaults.
  Settings();
  // For a process that may have no Open MPI: the defaults, overridden by the environment alone.
  // The first call warns of misspelt names. Throws Error for a bad value.
  [[nodiscard]] static Settings from_environment();

  std::vector<std::string> rails;  // Empty means all.
  NicUse nic = NicUse::kAuto;
  NicLimits nic_limits;
  EndpointUse endpoints = EndpointUse::kAuto;
  std::optional<std::size_t> rc_peers;  // Empty for auto.
  CongestionControl congestion_control = CongestionControl::kAuto;
  std::optional<std::uint8_t> traffic_class;  // Empty for auto.
  std::uint8_t service_level = 0;
  std::size_t registration_cache = 0;
  PortRange ports;
  std::size_t socket_buffer = 0;
  bool offload = false;
  Duration peer_timeout{};
  Duration hang_timeout{};  // Zero for off.
  bool hang_abort = false;
  std::optional<std::size_t> eager_limit;  // Empty for auto.
  std::size_t eager_memory = 0;
  std::size_t read_budget = 0;
  bool early_wrap = false;
  bool batching = false;
  bool shared_memory = false;
  bool single_copy = false;
  bool gpu_direct = false;
  Duration keeper_delay{};
  bool summary = false;
  std::string report;  // Empty for none.
  LogLevel log_level = LogLevel::kError;
};

// One row of the table. The texts end in a NUL, because Open MPI takes them as C strings.
struct Setting {
  const char* name;           // "eager_limit": ROCEWAY_EAGER_LIMIT and pml_roceway_eager_limit.
  const char* default_value;  // As a user would type it.
  const char* allowed;        // Completes "allowed: ...".
  const char* help;
  // Stores `text` in its field. Returns false, and stores nothing, if it is not allowed.
  bool (*parse)(Settings& settings, std::string_view text);
};

[[nodiscard]] std::span<const Setting> setting_table() noexcept;

// "ROCEWAY_EAGER_LIMIT".
[[nodiscard]] std::string variable_name(const Setting& setting);

// Stores `text`, or throws an Error that gives `typed_name` (the name as the user spelled it), the
// value and what is allowed.
void apply_setting(Settings& settings, const Setting& setting, std::string_view typed_name,
                   std::string_view text);

}  // namespace roceway
