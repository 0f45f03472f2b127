#include "fabric/tcp_table.h"

#include <array>
#include <charconv>
#include <cstdint>
#include <sstream>

#include "base/os/files.h"

namespace roceway::fabric {
namespace {

// The kernel prints each word of an address as a number in the host's byte order, and then a port.
std::optional<IpAddress> parse_endpoint(std::string_view text) {
  constexpr std::size_t kDigits = 8;
  const std::size_t size = text.find(':');
  if (size != kDigits && size != 4 * kDigits) return std::nullopt;
  std::array<std::uint32_t, 4> words{};
  for (std::size_t i = 0; i < size / kDigits; ++i) {
    const char* const first = text.data() + i * kDigits;
    if (std::from_chars(first, first + kDigits, words[i], 16).ptr != first + kDigits) {
      return std::nullopt;
    }
  }
  return IpAddress{std::as_bytes(std::span{words}.first(size / kDigits))};
}

}  // namespace

std::vector<TcpConnection> parse_tcp_table(const std::string& text) {
  constexpr std::string_view kEstablished = "01";
  std::vector<TcpConnection> connections;
  std::istringstream in{text};
  for (std::string slot, local, remote, state, rest;
       in >> slot >> local >> remote >> state && std::getline(in, rest);) {
    const auto from = parse_endpoint(local);
    const auto to = parse_endpoint(remote);
    if (state == kEstablished && from && to) connections.push_back({*from, *to});
  }
  return connections;
}

std::vector<TcpConnection> list_tcp_connections() {
  return parse_tcp_table(read_file("/proc/self/net/tcp") + read_file("/proc/self/net/tcp6"));
}

}  // namespace roceway::fabric
