// What a process publishes so that others can connect to it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/ip_address.h"
#include "base/random.h"
#include "fabric/rail.h"
#include "wire/numbers.h"

namespace roceway::endpoint {

// The wire version covers all that ranks exchange: addresses, the handshake, the engines'
// extensions, and the records of the protocols above.
inline constexpr std::uint8_t kWireVersion = 3;
// Throws Error if what `host` published is of another version.
void check_wire_version(unsigned version, const std::string& host);

// A token is random, and known only to those who were given the address. It names a transport, and
// a handshake must quote it.
enum class Token : std::uint64_t {};

// The identity that a liveness prober tells anyone who asks. It reveals too little to find the
// token.
constexpr std::uint32_t identity_of(Token token) noexcept {
  return static_cast<std::uint32_t>(mix(static_cast<std::uint64_t>(token)));
}

struct Contact {
  IpAddress ip;
  std::uint32_t mtu = 0;
  fabric::RoceVersions nic{};  // Has neither version where only the engine listens.
  // Only an introduction carries `link` and `speed`.
  std::uint8_t link = 0;    // The contacts of one interface have the same number.
  std::uint32_t speed = 0;  // In Mb/s, or 0.
  bool operator==(const Contact&) const = default;
};

struct Address {
  // The most that UCP carries for an interface, and for a device.
  static constexpr std::size_t kSize = 63;
  static constexpr std::size_t kHostSize = 31;
  // With an introduction of this size, a ping still fits the smallest MTU.
  static constexpr std::size_t kLargestIntroduction = 224;

  Token token{};
  std::uint16_t port = 0;
  Qpn control_qpn{};
  std::vector<Contact> contacts;  // The best first. Only those that fit are published.
  std::string host;               // Used only in texts, and cut to fit.
  std::uint8_t revision = 0;      // Counts the times that contacts were added. Not published.

  void encode(std::span<std::byte, kSize> out) const noexcept;
  void encode_host(std::span<std::byte, kHostSize> out) const noexcept;
  // Throws Error for another wire version, and for bytes that are no address.
  [[nodiscard]] static Address decode(Bytes encoded, Bytes encoded_host);

  // An introduction is the address without its token, with room for more contacts. Pings, pongs and
  // requests carry it.
  [[nodiscard]] std::vector<std::byte> introduction() const;
  [[nodiscard]] static std::optional<Address> from_introduction(Token token, Bytes introduction);
};

// What the ranks of one host have in common, and a transport keeps once for all of them.
struct PeerHost {
  std::string name;
  std::vector<Contact> contacts;
  bool introduced = false;  // If false, `contacts` are only the published ones.
  std::uint8_t revision = 0;

  // Whether `introduction` tells nothing new.
  [[nodiscard]] bool knows(Bytes introduction) const noexcept {
    return introduction.empty() ||
           (introduced && std::to_integer<std::uint8_t>(introduction[0]) <= revision);
  }
  [[nodiscard]] const Contact* find(const IpAddress& ip) const noexcept;
  // Allows for `name` having been cut to fit an address.
  [[nodiscard]] bool is_named(const std::string& host) const;
  [[nodiscard]] bool has_nic() const noexcept;
  bool operator==(const PeerHost&) const = default;

  struct Hash {
    std::size_t operator()(const PeerHost& host) const noexcept {
      return std::hash<std::string>{}(host.name);
    }
  };
};

}  // namespace roceway::endpoint
