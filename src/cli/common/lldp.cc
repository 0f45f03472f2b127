#include "cli/common/lldp.h"

#include <nlohmann/json.hpp>

#include "base/settings/setting_values.h"
#include "base/text.h"
#include "cli/common/helper_process.h"

namespace roceway::cli {
namespace {

using Tree = nlohmann::ordered_json;

// An lldpd that hangs must not hold up the command.
constexpr Duration kLldpTimeout = 3s;

template <typename Value>
Value at(const Tree& tree, const char* path, const Value& otherwise) {
  return tree.value(Tree::json_pointer{path}, otherwise);
}

std::string text_at(const Tree& tree, const char* path) { return at<std::string>(tree, path, ""); }

fabric::SwitchPort read_neighbour(const Tree& neighbour) {
  fabric::SwitchPort port;
  port.name =
      printable("port " + text_at(neighbour, "/port/0/id/0/value") + " of " +
                at<std::string>(neighbour, "/chassis/0/name/0/value", "a switch with no name"));
  if (const auto size = parse_size(text_at(neighbour, "/port/0/mfs/0/value")); size > 0U) {
    port.largest_frame = static_cast<std::uint32_t>(*size);
  }
  // IEEE 802.1Qaz's PFC configuration has two bytes, of which the second gives the priorities.
  for (const Tree& tlv : at(neighbour, "/unknown-tlvs/0/unknown-tlv", Tree::array())) {
    const std::string bytes = text_at(tlv, "/value");
    if (text_at(tlv, "/oui") == "00,80,C2" && text_at(tlv, "/subtype") == "11" &&
        bytes.size() == 5) {
      port.pfc = parse_byte("0x" + bytes.substr(3));
    }
  }
  return port;
}

}  // namespace

fabric::SwitchPorts ask_lldpd() {
  const std::string answer =
      output_of({"sh", "-c", "PATH=$PATH:/usr/sbin exec lldpcli -f json0 show neighbors details"},
                kLldpTimeout);
  fabric::SwitchPorts ports;
  try {
    for (const Tree& neighbour : at(Tree::parse(answer), "/lldp/0/interface", Tree::array())) {
      ports.emplace(text_at(neighbour, "/name"), read_neighbour(neighbour));
    }
  } catch (const Tree::exception&) {
    return {};
  }
  return ports;
}

}  // namespace roceway::cli
