// All that is kept of a peer with which nothing is going on.
#pragma once

#include <cstdint>

#include "endpoint/address.h"
#include "endpoint/ud/stream_sender.h"

namespace roceway::endpoint {

struct IdleState {
  // The path that datagrams last took.
  struct KnownPath {
    Qpn datagrams{};
    std::uint16_t mtu = 0;  // 0 if no path is known.
    std::uint8_t local = 0;
    std::uint8_t remote : 6 = 0;
    std::uint8_t mtu_confirmed : 1 = 0;
    std::uint8_t on_nic : 1 = 0;
  };

  // A path that is inherited shows nothing about this peer.
  [[nodiscard]] bool has_answered() const noexcept { return ready && !needs_introduction; }

  const PeerHost* host = nullptr;
  Token token{};
  Qpn control_qpn{};
  std::uint16_t port = 0;
  bool ready = false;  // A path has been found, at some time.
  // The connection has started on a path inherited from the peer's host, so the peer may not know
  // us.
  bool needs_introduction : 1 = false;
  bool on_nic : 1 = false;    // A path between NICs has been found, at some time.
  std::uint8_t flow : 4 = 0;  // Our flow on `path`.
  std::uint32_t messages_sent = kFirstNumber;
  std::uint32_t messages_received = kFirstNumber;
  KnownPath path{};
  StreamSender::IdleState stream{};
};

}  // namespace roceway::endpoint
