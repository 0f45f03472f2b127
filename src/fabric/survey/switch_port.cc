#include "fabric/survey/switch_port.h"

#include "netlink/dcb.h"

namespace roceway::fabric {

std::vector<std::string> SwitchPort::mismatches(const netlink::Interface& link,
                                                std::uint8_t own_pfc) const {
  std::vector<std::string> texts;
  // Switches differ in whether they count Ethernet's own bytes, so none are added.
  if (largest_frame && *largest_frame < link.mtu) {
    texts.push_back(link.name + " has an MTU of " + std::to_string(link.mtu) +
                    ", and its switch port takes frames of at most " +
                    std::to_string(*largest_frame) + " bytes");
  }
  if (pfc && *pfc != own_pfc) {
    texts.push_back(link.name + " pauses on " + netlink::describe_priorities(own_pfc) +
                    ", and its switch port on " + netlink::describe_priorities(*pfc));
  }
  return texts;
}

}  // namespace roceway::fabric
