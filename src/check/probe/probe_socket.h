// A UDP socket for probes. Unlike the engine's, it tells the traffic class of what arrives.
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

  // What the kernel tells of a probe that was sent. It has one of the two.
  struct Trace {
    unsigned interface = 0;             // The index of one that it was given to.
    std::optional<IpAddress> router{};  // At which its hop limit ran out.
  };

  // Nothing if the port is taken. Throws Error for anything else.
  [[nodiscard]] static std::optional<ProbeSocket> open(const IpAddress& address,
                                                       std::uint16_t port);

  [[nodiscard]] int descriptor() const noexcept { return socket_.get(); }
  [[nodiscard]] std::uint16_t port() const noexcept { return port_; }
  // Where the routes would choose another interface of the same subnet.
  void leave_by(unsigned interface) noexcept;
  void set_traffic_class(std::uint8_t traffic_class) noexcept;
  // In an IP packet of `packet_size` bytes, or the smallest that holds it. It is never fragmented,
  // and may be lost.
  void send(const Probe& probe, const SocketAddress& target, std::size_t packet_size = 0);
  // Skips what is no probe.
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
