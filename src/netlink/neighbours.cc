#include "netlink/neighbours.h"

#include <linux/rtnetlink.h>

#include "netlink/query.h"

namespace roceway::netlink {

std::optional<TableUse> neighbour_table(int family) {
  std::optional<TableUse> table;
  ndtmsg header{};
  header.ndtm_family = static_cast<std::uint8_t>(family);
  query({RTM_GETNEIGHTBL, bytes_of(header)},
        [&table](const Attribute& /*header*/, const std::vector<Attribute>& rest) {
          // The table's own message is followed by a message for each interface.
          const Attribute most = find(rest, NDTA_THRESH3);
          if (most.data.empty()) return;
          table = {find(rest, NDTA_CONFIG).as<ndt_config>().ndtc_entries, most.as<std::uint32_t>()};
        });
  return table;
}

bool neighbour_answers(const IpAddress& address) {
  bool answers = false;
  query({RTM_GETNEIGH, bytes_of(ndmsg{})},
        [&](const Attribute& header, const std::vector<Attribute>& rest) {
          answers |= IpAddress{find(rest, NDA_DST).data} == address &&
                     (header.as<ndmsg>().ndm_state & NUD_REACHABLE) != 0;
        });
  return answers;
}

}  // namespace roceway::netlink
