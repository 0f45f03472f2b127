// The path MTUs, which are the sizes of a full packet's payload.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>

namespace roceway::wire {

// A NIC has the powers of two between these.
inline constexpr std::uint32_t kMinMtu = 256;
inline constexpr std::uint32_t kMaxMtu = 4096;

// Two engines have three more MTUs, since they pay for each packet. Those three fill the frames of
// a cloud's overlay (1450), of plain Ethernet (1500), and jumbo frames (9000).
inline constexpr auto kMtus =
    std::to_array<std::uint32_t>({256, 512, 1024, 1344, 1408, 2048, 4096, 8832});

// The payload of a datagram that proves `mtu`. The engines' own MTUs are cut so fine that the frame
// must be as large as that of a write, whose header is the longest.
constexpr std::uint32_t ping_size(std::uint32_t mtu) noexcept {
  return std::has_single_bit(mtu) ? mtu : mtu + 8;
}
inline constexpr std::uint32_t kMaxPayload = ping_size(kMtus.back());

// The largest MTU that is at most `size`, or 0.
constexpr std::uint32_t mtu_within(std::uint32_t size, bool for_nic) noexcept {
  std::uint32_t largest = 0;
  for (const std::uint32_t mtu : kMtus) {
    if (mtu <= size && (!for_nic || std::has_single_bit(mtu))) largest = mtu;
  }
  return largest;
}
constexpr bool is_mtu(std::uint32_t size) noexcept {
  return std::ranges::binary_search(kMtus, size);
}

// The largest MTU that fits an interface's MTU, or 0 if none does. A NIC's is by the kernel's rule,
// and the engine's leaves room for IPv6, UDP, and any header that comes with a payload.
constexpr std::uint32_t roce_mtu(std::uint32_t interface_mtu) noexcept {
  return mtu_within(std::max(interface_mtu, 96U) - 96, true);
}
constexpr std::uint32_t engine_mtu(std::uint32_t interface_mtu) noexcept {
  return roce_mtu(interface_mtu) != 0 ? mtu_within(interface_mtu - 92, false) : 0;
}

// An MTU's code, which fits four bits and is never 0.
constexpr unsigned encode_mtu(std::uint32_t mtu) noexcept {
  return static_cast<unsigned>(std::ranges::upper_bound(kMtus, mtu) - kMtus.begin());
}
constexpr std::optional<std::uint32_t> decode_mtu(unsigned code) noexcept {
  return code - 1 < kMtus.size() ? std::optional{kMtus[code - 1]} : std::nullopt;
}

}  // namespace roceway::wire
