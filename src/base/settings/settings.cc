#include "base/settings/settings.h"

#include <array>
#include <atomic>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/settings/near_misses.h"
#include "base/settings/rail_list.h"
#include "base/settings/setting_sources.h"
#include "base/settings/setting_values.h"
#include "base/text.h"

namespace roceway {
namespace {

constexpr std::string_view kPrefix = "ROCEWAY_";
constexpr std::uint64_t kKiB = 1024;
constexpr std::uint64_t kMiB = 1024 * kKiB;
constexpr std::uint64_t kGiB = 1024 * kMiB;

template <auto kField, auto kParse>
bool store(Settings& settings, std::string_view text) {
  auto value = kParse(text);
  if (!value) return false;
  settings.*kField = *std::move(value);
  return true;
}

template <std::uint64_t kLowest, std::uint64_t kHighest>
std::optional<std::uint64_t> size_within(std::string_view text) {
  const auto size = parse_size(text);
  return size && *size >= kLowest && *size <= kHighest ? size : std::nullopt;
}

// The inner value is empty for "auto".
template <auto kParse>
auto auto_or(std::string_view text) {
  using Value = decltype(kParse(text));
  const Value value = kParse(text);
  return value || is_auto(text) ? std::optional<Value>{std::in_place, value} : std::nullopt;
}

std::optional<PortRange> unprivileged_ports(std::string_view text) {
  const auto ports = parse_port_range(text);
  return ports && ports->first >= 1024 ? ports : std::nullopt;
}

std::optional<Duration> timeout(std::string_view text) {
  const auto time = parse_duration(text);
  return time && *time >= 2s && *time <= 24h ? time : std::nullopt;
}

std::optional<Duration> timeout_or_off(std::string_view text) {
  return parse_switch(text) == false || parse_duration(text) == 0s ? 0s : timeout(text);
}

std::optional<Duration> delay(std::string_view text) {
  const auto time = parse_duration(text);
  return time && *time >= 1ms && *time <= 1s ? time : std::nullopt;
}

std::optional<std::uint8_t> service_level(std::string_view text) {
  const auto level = parse_byte(text);
  return level && *level <= 7 ? level : std::nullopt;
}

std::optional<std::string> report_folder(std::string_view text) {
  if (const auto wanted = parse_switch(text)) return *wanted ? "." : "";
  return std::string{text};
}

constexpr auto kTable = std::to_array<Setting>({
    {"rails", "all",
     "all, or a list of interface names (eth0), patterns (ens*, eth[0,1]) and subnets "
     "(10.1.0.0/16), separated by commas or spaces; an entry that starts with ! is left out, as in "
     "all,!eth0, and a list that starts with ^ leaves out all its entries",
     "The network interfaces that may carry traffic", store<&Settings::rails, parse_rails>},
    {"nic", "auto", "auto, off or required",
     "Whether an RDMA NIC is used. With auto, the engine takes over where none can be; with "
     "required, that is an error",
     store<&Settings::nic, parse_nic_use>},
    {"nic_limits", "none",
     "none, all, or a list of no_srq, no_inline, no_atomics, no_ud, one_read and small_messages",
     "What a NIC is to be treated as lacking, to work round a fault or to test",
     store<&Settings::nic_limits, parse_nic_limits>},
    {"congestion_control", "auto", "auto, dcqcn, timely or off",
     "How the engine slows down for a crowded fabric. Unless it is off, packets are capable of "
     "ECN, on a NIC too",
     store<&Settings::congestion_control, parse_congestion_control>},
    {"endpoints", "auto", "auto, rc or ud",
     "The queue pairs that carry data. With auto, a peer starts on UD and a busy one moves to RC",
     store<&Settings::endpoints, parse_endpoint_use>},
    {"rc_peers", "auto", "auto, or a number from 0 to 64k",
     "The most peers that a rank moves to RC, where endpoints is auto. With auto it is 128, and up "
     "to 2048 for large transfers between NICs",
     store<&Settings::rc_peers, auto_or<size_within<0, 64 * kKiB>>>},
    {"traffic_class", "auto", "auto, or a number from 0 to 255",
     "The traffic class of every packet, which is the DSCP times 4 plus the ECN bits. With auto it "
     "is that of the NIC's port, else a class that this host has PFC for, else 106",
     store<&Settings::traffic_class, auto_or<parse_byte>>},
    {"service_level", "0", "a number from 0 to 7",
     "The service level on a NIC, which is the Ethernet priority",
     store<&Settings::service_level, service_level>},
    {"registration_cache", "1GiB", "a size from 0 to 1024GiB",
     "The most memory that stays registered with a NIC between transfers",
     store<&Settings::registration_cache, size_within<0, 1024 * kGiB>>},
    {"ports", "24791-25814", "one port or a range FIRST-LAST, from 1024 to 65535",
     "The ports to choose from. Each rank binds one for UDP, and the same number for TCP",
     store<&Settings::ports, unprivileged_ports>},
    {"socket_buffer", "4MiB", "a size from 64KiB to 256MiB",
     "The buffer that a rank asks for, for each socket. The kernel caps it at net.core.rmem_max",
     store<&Settings::socket_buffer, size_within<64 * kKiB, 256 * kMiB>>},
    {"offload", "on", "on or off",
     "Whether packets pass through the kernel in batches, with UDP_SEGMENT and UDP_GRO",
     store<&Settings::offload, parse_switch>},
    {"peer_timeout", "20s", "a time from 2s to 24h, in ms, s, min or h",
     "How long a peer may be unreachable before the job ends",
     store<&Settings::peer_timeout, timeout>},
    {"hang_timeout", "10min", "off, or a time from 2s to 24h, in ms, s, min or h",
     "How long no rank may move before a job whose waits cannot end prints why",
     store<&Settings::hang_timeout, timeout_or_off>},
    {"hang_abort", "off", "on or off", "Whether a job that has printed that it is deadlocked ends",
     store<&Settings::hang_abort, parse_switch>},
    {"eager_limit", "auto", "auto, or a size from 0 to 1MiB",
     "The largest message that is sent without waiting for its receive. With auto it is 64KiB "
     "within a host and from a rank that has a NIC, and 128KiB otherwise",
     store<&Settings::eager_limit, auto_or<size_within<0, 1024 * kKiB>>>},
    {"eager_memory", "48MiB", "a size from 64KiB to 16GiB",
     "The most that a rank holds of messages that wait for a receive",
     store<&Settings::eager_memory, size_within<64 * kKiB, 16 * kGiB>>},
    {"read_budget", "4MiB", "a size from 64KiB to 1GiB",
     "The most bytes of rendezvous reads that a rank has in flight, over all its peers",
     store<&Settings::read_budget, size_within<64 * kKiB, kGiB>>},
    {"batching", "on", "on or off",
     "Whether small nonblocking sends and one-sided accesses to one peer share packets",
     store<&Settings::batching, parse_switch>},
    {"shared_memory", "on", "on or off",
     "Whether ranks of one host talk through shared memory, and not over RoCE",
     store<&Settings::shared_memory, parse_switch>},
    {"single_copy", "on", "on or off",
     "Whether ranks of one host read large messages from each other's memory, through cma",
     store<&Settings::single_copy, parse_switch>},
    {"gpu_direct", "off", "on or off",
     "Whether NICs read large messages in a GPU's memory, through dma-buf. It has not been run on "
     "hardware",
     store<&Settings::gpu_direct, parse_switch>},
    {"keeper_delay", "1ms", "a time from 1ms to 1s",
     "How long the program may go without polling before the keeper thread takes over, where a "
     "transfer or a window may need it. Otherwise the delay is up to eight times as long",
     store<&Settings::keeper_delay, delay>},
    {"summary", "off", "on or off",
     "Whether rank 0 prints the job's counters on standard error in MPI_Finalize",
     store<&Settings::summary, parse_switch>},
    {"report", "off", "off, a folder, or on for the working folder",
     "Where the job leaves a report of its waits and its traffic. All hosts must share the folder",
     store<&Settings::report, report_folder>},
    {"early_wrap", "off", "on or off",
     "For tests: whether the engine's packet numbers start just below their wrap, and not at "
     "random",
     store<&Settings::early_wrap, parse_switch>},
    {"log_level", "warning", "error, warning or info", "What a rank reports on standard error",
     store<&Settings::log_level, parse_log_level>},
});

}  // namespace

Settings::Settings() {
  for (const Setting& setting : kTable) apply_setting(*this, setting, setting.name, "");
}

Settings Settings::from_environment() {
  const GivenValues given = given_in_environment();
  ResolvedSettings resolved = resolve_settings(given);
  if (!resolved.problem.empty()) throw Error{resolved.problem};
  static std::atomic_flag warned;
  if (!warned.test_and_set()) {
    Log log{resolved.settings.log_level};
    for (const NearMiss& miss : find_new_near_misses(given)) log.warning(miss.warning);
  }
  return std::move(resolved.settings);
}

std::span<const Setting> setting_table() noexcept { return kTable; }

std::string variable_name(const Setting& setting) {
  return std::string{kPrefix} + to_upper(setting.name);
}

void apply_setting(Settings& settings, const Setting& setting, std::string_view typed_name,
                   std::string_view text) {
  const std::string_view value = bare_value(text);
  if (setting.parse(settings, value.empty() ? setting.default_value : value)) return;
  throw Error{std::string{typed_name} + "=" + quote(text) +
              " is not allowed; allowed: " + setting.allowed};
}

}  // namespace roceway
