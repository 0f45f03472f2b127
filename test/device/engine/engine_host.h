// An engine on a real socket, with a station that drives it.
#pragma once

#include <memory>

#include "device/engine/engine.h"
#include "device/engine/udp/udp_socket.h"
#include "test/device/real_time.h"
#include "test/device/station.h"

namespace roceway::test {

struct EngineHost {
  // `open` makes the socket, given the counters that the socket is to count in.
  template <typename Open>
  EngineHost(const Open& open, const IpAddress& ip, std::uint32_t mtu,
             const engine::Options& options = {})
      : socket{open(counters)},
        engine{*socket, keys, kRealClock, random, counters, options},
        station{engine, ip, mtu} {}

  Counters counters;
  SystemRandom random;
  engine::KeyTable keys{random};
  std::unique_ptr<engine::UdpSocket> socket;
  engine::Engine engine;
  Station station;
};

}  // namespace roceway::test
