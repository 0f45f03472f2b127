// What the engine needs of a network: a real UDP socket, or a simulated one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "base/bytes.h"
#include "base/ip_address.h"
#include "device/work.h"
#include "progress/wakeups.h"

namespace roceway::engine {

// One or more packets from one sender, back to back. All but the last have `segment_size` bytes.
struct Arrival {
  SocketAddress source;
  Bytes data;
  std::size_t segment_size = 0;
  // The next two are told only while the socket carries large packets, in either direction.
  bool marked = false;               // A switch has marked the packets with ECN.
  std::optional<Duration> waited{};  // The time since the kernel took the packets from the network.
};

// One UDP port. It has one or more receive queues, each with a buffer of its own, and the number of
// a packet's queue pair says which queue the packet goes to.
class Socket {
 public:
  // The kernel's limits for one send with UDP_SEGMENT.
  static constexpr std::size_t kMaxSegments = 64;
  static constexpr std::size_t kMaxSendSize = 65'535 - 40 - 8;
  // The kernel's limit for the packets that it merges with UDP_GRO.
  static constexpr std::size_t kMaxArrival = 65'536;

  static constexpr unsigned kQueueBits = 8;

  // The queue for a queue pair's packets, by an odd `key`, which keeps the queue pair's number hard
  // to guess.
  [[nodiscard]] static constexpr std::size_t queue_of(Qpn qpn, std::uint32_t key) noexcept {
    return static_cast<std::uint32_t>(qpn) * key >> (32 - kQueueBits);
  }

  virtual ~Socket() = default;
  [[nodiscard]] virtual std::uint16_t port() const noexcept = 0;
  // The port from which a flow leaves, which never changes, or 0 if none can be had. Flow 0 has
  // port(). The other flows' ports are opened by the first call, and nothing is received at them.
  [[nodiscard]] virtual std::uint16_t source_port(std::uint8_t flow) noexcept {
    return flow == 0 ? port() : 0;
  }
  // The local addresses at which packets are taken.
  [[nodiscard]] virtual std::span<const IpAddress> addresses() const noexcept = 0;
  // Adds an address that the host has gained. A socket that started with only one address cannot
  // take it.
  virtual void add_address(const IpAddress& /*address*/) {}
  // The size of each queue's buffer, in the kernel's own accounting.
  [[nodiscard]] virtual std::size_t capacity() const noexcept = 0;
  [[nodiscard]] virtual std::uint32_t steering_key() const noexcept = 0;
  // Returns whether the socket has at least `count` queues now. It starts with one, and closes
  // none.
  [[nodiscard]] virtual bool open_queues(std::size_t count) noexcept = 0;
  // Whether send() takes several packets at once.
  [[nodiscard]] virtual bool can_segment() const noexcept = 0;

  // Sends `data` as packets of `segment_size` bytes, or as one packet if that is 0. On IPv4 each
  // packet's IP ID is its index. A packet that cannot be sent is lost, as on the wire. Returns
  // false if the route takes no batch. Any answer will come to `queue`. The path's flow has a port.
  [[nodiscard]] virtual bool send(const device::Path& path, Bytes data, std::size_t segment_size,
                                  std::size_t queue) noexcept = 0;
  // Whether lend() is worth trying just now.
  [[nodiscard]] virtual bool can_lend() const noexcept { return true; }
  // As send() for a batch, but the kernel keeps its pages until the packets have been read or have
  // left the host. Returns false if nothing went.
  [[nodiscard]] virtual bool lend(const device::Path& path, Bytes data, std::size_t segment_size,
                                  std::size_t queue) noexcept = 0;
  // False while earlier sends wait for room. Sends are still taken, but should be put off.
  [[nodiscard]] virtual bool writable() noexcept = 0;
  // The arrival's data is at the start of `space`, which has kMaxArrival bytes.
  [[nodiscard]] virtual bool receive(MutableBytes space, Arrival& arrival) noexcept = 0;
  virtual void add_wakeups(Wakeups& wakeups) noexcept = 0;
};

}  // namespace roceway::engine
