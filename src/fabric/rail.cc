#include "fabric/rail.h"

#include <fnmatch.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <memory>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/log.h"
#include "wire/packet.h"

namespace roceway::fabric {
namespace {

std::uint32_t interface_mtu(const char* name, int family) {
  const Descriptor any{socket(family, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  ifreq request{};
  std::strncpy(request.ifr_name, name, IFNAMSIZ - 1);
  if (ioctl(any.get(), SIOCGIFMTU, &request) != 0) return 0;
  return static_cast<std::uint32_t>(request.ifr_mtu);
}

unsigned prefix_length(const sockaddr& netmask) {
  const IpAddress mask = SocketAddress::from(netmask).ip;
  unsigned bits = 0;
  for (const std::byte byte : mask.bytes()) {
    bits += static_cast<unsigned>(std::popcount(std::to_integer<unsigned>(byte)));
  }
  return bits;
}

// Such an address means nothing without its interface, which a peer cannot know.
bool is_link_local_v6(const IpAddress& address) {
  return !address.is_v4() && address.bytes()[0] == std::byte{0xfe} &&
         (address.bytes()[1] & std::byte{0xc0}) == std::byte{0x80};
}

bool matches(const Rail& rail, const std::string& entry) {
  const std::size_t slash = entry.find('/');
  const auto network = IpAddress::parse(entry.substr(0, slash));
  if (!network) return fnmatch(entry.c_str(), rail.interface.c_str(), FNM_CASEFOLD) == 0;
  if (slash == std::string::npos) return rail.address == *network;
  unsigned prefix = 0;
  const char* const end = entry.data() + entry.size();
  const auto [stop, error] = std::from_chars(entry.data() + slash + 1, end, prefix);
  return error == std::errc{} && stop == end && rail.address.within(*network, prefix);
}

std::string describe(std::span<const Rail> rails) {
  std::string text;
  for (const Rail& rail : rails) {
    text += (text.empty() ? "" : ", ") + rail.interface + " (" + rail.address.text() + '/' +
            std::to_string(rail.prefix) + ')';
  }
  return text.empty() ? "none" : text;
}

}  // namespace

std::vector<Rail> list_rails() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) throw Error{"cannot list the interfaces: " + describe_errno()};
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner{first, freeifaddrs};
  std::vector<Rail> rails;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const int family = entry->ifa_addr != nullptr ? entry->ifa_addr->sa_family : AF_UNSPEC;
    constexpr unsigned kWorking = IFF_UP | IFF_RUNNING;
    if ((family != AF_INET && family != AF_INET6) || (entry->ifa_flags & kWorking) != kWorking) {
      continue;
    }
    const Rail rail{entry->ifa_name, SocketAddress::from(*entry->ifa_addr).ip,
                    prefix_length(*entry->ifa_netmask),
                    wire::roce_mtu(interface_mtu(entry->ifa_name, family))};
    if (rail.mtu != 0 && !is_link_local_v6(rail.address)) rails.push_back(rail);
  }
  return rails;
}

std::vector<Rail> select_rails(std::span<const Rail> all, std::span<const std::string> wanted) {
  for (const std::string& entry : wanted) {
    if (std::none_of(all.begin(), all.end(), [&](const Rail& r) { return matches(r, entry); })) {
      throw Error{"the setting rails (ROCEWAY_RAILS) has \"" + entry +
                  "\", which matches nothing on " + host_name() +
                  "; allowed: the name, a pattern or the subnet of an interface " +
                  "that is up: " + describe(all)};
    }
  }
  const bool only_loopback =
      std::all_of(all.begin(), all.end(), [](const Rail& r) { return r.address.is_loopback(); });
  std::vector<Rail> chosen;
  std::copy_if(all.begin(), all.end(), std::back_inserter(chosen), [&](const Rail& rail) {
    if (wanted.empty()) return only_loopback || !rail.address.is_loopback();
    return std::any_of(wanted.begin(), wanted.end(),
                       [&](const std::string& entry) { return matches(rail, entry); });
  });
  if (chosen.empty()) {
    throw Error{host_name() + " has no interface that is up and has an IP address; bring one up"};
  }
  std::stable_sort(chosen.begin(), chosen.end(), [](const Rail& a, const Rail& b) {
    return std::pair{a.mtu, a.address.is_v4()} > std::pair{b.mtu, b.address.is_v4()};
  });
  return chosen;
}

}  // namespace roceway::fabric
