#include "fabric/ethtool.h"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <array>
#include <cstring>
#include <new>

#include "base/os/descriptor.h"

namespace roceway::fabric {
namespace {

class Driver {
 public:
  explicit Driver(const std::string& interface) { interface.copy(request_.ifr_name, IFNAMSIZ - 1); }

  // `command` is one of the structures of <linux/ethtool.h>, which the kernel fills in.
  [[nodiscard]] bool run(void* command) noexcept {
    request_.ifr_data = static_cast<char*>(command);
    return ioctl(socket_.get(), SIOCETHTOOL, &request_) == 0;
  }

 private:
  Descriptor socket_{socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  ifreq request_{};
};

}  // namespace

std::optional<std::uint32_t> speed_of(netlink::Links links, const netlink::Interface& link) {
  const netlink::Interface& port = netlink::port_of(links, link);
  if (!port.enabled) return std::nullopt;
  // Three masks of link modes follow the settings. The first call only learns their length in
  // words, which the kernel gives as a negative number.
  constexpr std::size_t kRoomForMasks = 3 * sizeof(std::uint32_t) * INT8_MAX;
  alignas(ethtool_link_settings)
      std::array<std::byte, sizeof(ethtool_link_settings) + kRoomForMasks>
          space{};
  auto* const settings = new (space.data()) ethtool_link_settings{};
  settings->cmd = ETHTOOL_GLINKSETTINGS;
  Driver driver{port.name};
  if (!driver.run(settings) || settings->link_mode_masks_nwords >= 0) return std::nullopt;
  settings->link_mode_masks_nwords = static_cast<std::int8_t>(-settings->link_mode_masks_nwords);
  if (!driver.run(settings) || settings->speed == static_cast<std::uint32_t>(SPEED_UNKNOWN)) {
    return std::nullopt;
  }
  return settings->speed;
}

std::vector<std::pair<std::string, std::uint64_t>> read_driver_counters(
    const std::string& interface) {
  Driver driver{interface};
  ethtool_drvinfo about{};
  about.cmd = ETHTOOL_GDRVINFO;
  if (!driver.run(&about) || about.n_stats == 0) return {};
  // The kernel writes as many counters as there are by then, and their number grows with the
  // queues.
  const std::size_t room = 4 * std::size_t{about.n_stats} + 4096;
  std::vector<std::uint64_t> name_space(2 + room * ETH_GSTRING_LEN / 8);
  std::vector<std::uint64_t> value_space(1 + room);
  auto* const names = reinterpret_cast<ethtool_gstrings*>(name_space.data());
  auto* const values = reinterpret_cast<ethtool_stats*>(value_space.data());
  names->cmd = ETHTOOL_GSTRINGS;
  names->string_set = ETH_SS_STATS;
  values->cmd = ETHTOOL_GSTATS;
  if (!driver.run(names) || !driver.run(values) || names->len != values->n_stats) return {};
  std::vector<std::pair<std::string, std::uint64_t>> counters;
  counters.reserve(names->len);
  for (std::size_t i = 0; i < names->len; ++i) {
    const char* const name = reinterpret_cast<const char*>(names + 1) + i * ETH_GSTRING_LEN;
    counters.emplace_back(std::string{name, strnlen(name, ETH_GSTRING_LEN)}, value_space[1 + i]);
  }
  return counters;
}

}  // namespace roceway::fabric
