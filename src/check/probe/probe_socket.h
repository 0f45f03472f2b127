// A UDP socket for probes. Unlike the engine's socket, it tells the traffic class of what arrives.
#pragma once

#include <optional>
#include <vector>

#include "base/ip_address.h"
#include "base/os/descriptor.h"
#include "check/probe/probe.h"

namespace roceway::check {

class ProbeSocket {
 public:
  struct Arrival {
    Probe probe;
    SocketAddress source;
    std::uint8_t traffic_class = 0;
  };

  // What the kernel tells of a probe that was sent. Only one of the two members is set.
  struct Trace {
    unsigned interface = 0;             // The index of an interface that the probe was handed to.
    std::optional<IpAddress> router{};  // The router at which the hop limit ran out.
  };

  // Returns nothing if the port is taken. Throws Error for any other failure.
  [[nodiscard]] static std::optional<ProbeSocket> open(const IpAddress& address,
                                                       std::uint16_t port);

  [[nodiscard]] int descriptor() const noexcept { return socket_.get(); }
  [[nodiscard]] std::uint16_t port() const noexcept { return port_; }
  // Sends by `interface`, where the routes would choose another interface of the same subnet.
  void leave_by(unsigned interface) noexcept;
  void set_traffic_class(std::uint8_t traffic_class) noexcept;
  // Sends the probe in an IP packet of `packet_size` bytes, or the smallest that holds it. The
  // packet is never fragmented, and may be lost.
  void send(const Probe& probe, const SocketAddress& target, std::size_t packet_size = 0);
  // The next probe that has arrived. Other datagrams are skipped.
  [[nodiscard]] std::optional<Arrival> receive();

  // Probes from now on have this hop limit, and leave traces, which must be read.
  void trace_up_to(int hops) noexcept;
  [[nodiscard]] std::optional<Trace> read_trace();

 private:
  ProbeSocket(Descriptor socket, std::uint16_t port, bool v4) noexcept
      : socket_{std::move(socket)}, port_{port}, v4_{v4} {}

  Descriptor socket_;
  std::uint16_t port_;
  bool v4_;
  std::vector<std::byte> buffer_ = std::vector<std::byte>(65'536);
};

}  // namespace roceway::check
