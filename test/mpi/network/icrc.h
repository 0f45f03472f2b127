// The ICRC as the specification words it, sharing no code with Roceway's.
#pragma once

#include <zlib.h>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace roceway::mpi_test {

inline std::size_t ip_header_size(const std::vector<unsigned char>& packet) {
  return packet.at(0) >> 4 == 6 ? 40 : (packet.at(0) & 0xfU) * 4;
}

// `packet` runs from the IP header through the padding. The wire has the result little-endian.
inline std::uint32_t reference_icrc(std::vector<unsigned char> packet) {
  const std::size_t udp = ip_header_size(packet);
  if (packet.at(0) >> 4 == 6) {
    packet.at(0) |= 0x0f;                               // Traffic class
    packet.at(1) = packet.at(2) = packet.at(3) = 0xff;  // and flow label.
    packet.at(7) = 0xff;                                // Hop limit.
  } else {
    packet.at(1) = 0xff;                   // Type of service.
    packet.at(8) = 0xff;                   // Time to live.
    packet.at(10) = packet.at(11) = 0xff;  // Header checksum.
  }
  packet.at(udp + 6) = packet.at(udp + 7) = 0xff;  // UDP checksum.
  packet.at(udp + 8 + 4) = 0xff;                   // The BTH's congestion bits.
  packet.insert(packet.begin(), 8, 0xff);          // In place of InfiniBand's local route header.
  return static_cast<std::uint32_t>(crc32_z(0, packet.data(), packet.size()));
}

}  // namespace roceway::mpi_test
