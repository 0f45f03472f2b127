#include "device/verbs/gid_table.h"

#include <net/if.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <span>

#include "base/error.h"
#include "netlink/links.h"

namespace roceway::verbs {
namespace {

constexpr std::size_t kMostGids = 65'536;

bool is_on_its_interface(const device::Gid& gid, netlink::Links links) {
  const auto link = std::ranges::find(links, gid.interface, &netlink::Interface::name);
  return link != links.end() &&
         std::ranges::count(link->addresses, gid.address, &netlink::Interface::Address::ip) != 0;
}

// The kernel gives the interface indices of every network namespace, so another container's GID may
// seem to be on an interface of ours. That matters where the GID has the address of one of our own.
void disown_foreign_twins(std::vector<device::Gid>& gids) try {
  std::optional<std::vector<netlink::Interface>> links;
  for (device::Gid& gid : gids) {
    const auto is_twin = [&gid](const device::Gid& other) {
      return other.address == gid.address && other.version == gid.version &&
             !other.interface.empty() && other.interface != gid.interface;
    };
    if (gid.interface.empty() || std::ranges::none_of(gids, is_twin)) continue;
    if (!links) links = netlink::list_links();
    if (!is_on_its_interface(gid, *links)) gid.interface.clear();
  }
} catch (const Error&) {
  return;  // A rank that is out of descriptors goes on with the table as the kernel gives it.
}

}  // namespace

std::vector<ibv_gid_entry> GidTable::read_entries() const {
  // The call gives the entries of all ports, and fails with EINVAL if they do not fit.
  std::vector<ibv_gid_entry> entries(64);
  ssize_t count = 0;
  while ((count = ibv_query_gid_table(context_, entries.data(), entries.size(), 0)) == -EINVAL &&
         entries.size() < kMostGids) {
    entries.resize(4 * entries.size());
  }
  entries.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  // Where libibverbs has to read sysfs, one interface of another namespace fails the whole table.
  for (unsigned index = 0; count < 0 && index < slots_; ++index) {
    ibv_gid_entry entry{};
    if (ibv_query_gid_ex(context_, port_, index, &entry, 0) == 0) entries.push_back(entry);
  }
  return entries;
}

std::vector<device::Gid> GidTable::read() const {
  std::vector<device::Gid> gids;
  for (const ibv_gid_entry& entry : read_entries()) {
    if (entry.port_num != port_ || entry.gid_type == IBV_GID_TYPE_IB) continue;
    std::array<char, IF_NAMESIZE> name{};
    const bool v2 = entry.gid_type == IBV_GID_TYPE_ROCE_V2;
    gids.push_back({entry.gid_index, IpAddress{std::as_bytes(std::span{entry.gid.raw})},
                    v2 ? device::RoceVersion::kV2 : device::RoceVersion::kV1,
                    if_indextoname(entry.ndev_ifindex, name.data()) != nullptr ? name.data() : ""});
  }
  disown_foreign_twins(gids);
  return gids;
}

std::optional<unsigned> GidTable::find(const IpAddress& address, device::RoceVersion version) {
  if (!known_) known_ = read();
  return find_gid(*known_, address, version);
}

}  // namespace roceway::verbs
