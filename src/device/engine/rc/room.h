// Room is the space in the receive buffers of the engine's socket. Each RC queue pair gets a share
// of one buffer as its window, so that its peer's packets are not dropped while this rank does not
// run.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "device/engine/limits.h"
#include "device/engine/udp/socket.h"

namespace roceway::engine {

// What the kernel counts against a socket's buffer for a packet with `payload` bytes, when it is
// not merged with others: an allocation of a power of two that also holds the headers and the
// kernel's own notes, and a descriptor. Windows are reckoned in this unit.
constexpr std::uint32_t charge(std::size_t payload) noexcept {
  return std::bit_ceil(static_cast<std::uint32_t>(std::max<std::size_t>(payload + 512, 1024))) +
         256;
}
constexpr std::uint64_t charge_of_message(std::size_t length, std::uint32_t mtu) noexcept {
  const std::size_t full = packet_count(length, mtu) - 1;
  return full * charge(mtu) + charge(length - full * mtu);
}

// How much of one queue's buffer can be promised to peers. The kernel frees up to a quarter of a
// buffer late.
inline std::size_t usable(const Socket& socket) noexcept { return socket.capacity() / 4 * 3; }

// Assigns queue pairs to the socket's queues, each of which is a kernel socket. Linux caps each
// socket's buffer, and not their sum. So the room grows by a queue whenever the others are taken,
// as it does for TCP. Windows never change, and no packet is spent on them.
class Room {
 public:
  explicit Room(Socket& socket) noexcept;

  // What a peer may send unasked beyond what is acknowledged. As much may be read from it at once.
  [[nodiscard]] std::uint32_t window() const noexcept { return window_; }
  // The queue for one more queue pair. Where no more can be opened, that is the least crowded
  // queue.
  [[nodiscard]] std::size_t take();
  // A new queue, of which no queue pair gets a window while another can be opened.
  [[nodiscard]] std::optional<std::size_t> take_whole();
  void give_back(std::size_t queue) noexcept { --users_[queue]; }

 private:
  Socket& socket_;
  std::uint32_t windows_per_queue_;
  std::uint32_t window_;
  std::vector<std::uint32_t> users_{0};  // How many windows of each queue are taken.
};

}  // namespace roceway::engine
