#include "check/results.h"

#include <set>

namespace roceway::check {

std::string RailInfo::subnet() const {
  std::vector<std::byte> network(address.bytes().begin(), address.bytes().end());
  for (std::size_t bit = prefix; bit < 8 * network.size(); ++bit) {
    network[bit / 8] &= ~(std::byte{0x80} >> (bit % 8));
  }
  return IpAddress{network}.text() + '/' + std::to_string(prefix);
}

std::string Fabric::rail_name(const Path& path) const {
  const RailInfo& rail = source(path);
  if (!path.routed) return rail.subnet();
  return "routed from " + rail.interface + (rail.address.is_v4() ? "" : " (IPv6)");
}

std::vector<std::string> Fabric::rail_names() const {
  std::set<std::string> names;
  for (const Measurement& measurement : measurements) names.insert(rail_name(measurement.path));
  return {names.begin(), names.end()};
}

}  // namespace roceway::check
