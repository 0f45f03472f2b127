// What the engine needs of a network: a real UDP socket, or a simulated one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "base/bytes.h"
#include "base/ip_address.h"
#include "base/keeper.h"
#include "device/work.h"

namespace roceway::engine {

// One or more packets from one sender, back to back. All but the last have `segment_size` bytes.
struct Arrival {
  SocketAddress source;
  Bytes data;  // Valid until the next receive().
  std::size_t segment_size = 0;
  // Both are told while the socket carries large packets, in either direction.
  bool marked = false;               // With ECN, by a switch.
  std::optional<Duration> waited{};  // Since the kernel took it from the network.
};

class Socket {
 public:
  // The kernel's limits for one send with UDP_SEGMENT.
  static constexpr std::size_t kMaxSegments = 64;
  static constexpr std::size_t kMaxSendSize = 65'535 - 40 - 8;

  virtual ~Socket() = default;
  [[nodiscard]] virtual std::uint16_t port() const noexcept = 0;
  // The local addresses at which packets are taken.
  [[nodiscard]] virtual std::span<const IpAddress> addresses() const noexcept = 0;
  // The size of the receive buffer, in the kernel's own accounting.
  [[nodiscard]] virtual std::size_t capacity() const noexcept = 0;
  // Whether send() takes several packets at once. It may turn false at any send.
  [[nodiscard]] virtual bool can_segment() const noexcept = 0;

  // Sends `data` as packets of `segment_size` bytes, or as one packet if that is 0. On IPv4 each
  // packet's IP ID is its index. A packet that cannot be sent is lost, as on the wire.
  virtual void send(const device::Path& path, Bytes data, std::size_t segment_size) noexcept = 0;
  // False while earlier sends wait for room. Sends are still taken, but should be put off.
  [[nodiscard]] virtual bool writable() noexcept = 0;
  [[nodiscard]] virtual bool receive(Arrival& arrival) noexcept = 0;
  virtual void add_wakeups(Wakeups& wakeups) noexcept = 0;
};

}  // namespace roceway::engine
