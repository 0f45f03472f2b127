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
    std::uint16_t mtu = 0;  // 0 if there is none.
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
  bool needs_introduction : 1 =
      false;                  // It has started on its host's path, and the peer may not know us.
  bool on_nic : 1 = false;    // The same for a path between NICs.
  std::uint8_t flow : 4 = 0;  // Ours, on `path`.
  std::uint32_t messages_sent = kFirstNumber;
  std::uint32_t messages_received = kFirstNumber;
  KnownPath path{};
  StreamSender::IdleState stream{};
};

}  // namespace roceway::endpoint
