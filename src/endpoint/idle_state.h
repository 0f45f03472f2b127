// All that is kept of a peer with which nothing is going on.
#pragma once

#include <cstdint>
#include <utility>

#include "endpoint/address.h"
#include "endpoint/ud/stream_sender.h"

namespace roceway::endpoint {

// Who the peer is, and the path by which it was last reached. Only Paths changes this record.
struct PeerRecord {
  // The path that datagrams last took.
  struct KnownPath {
    Qpn datagrams{};
    std::uint16_t mtu = 0;  // 0 if no path is known.
    std::uint8_t local = 0;
    std::uint8_t remote : 6 = 0;
    std::uint8_t mtu_confirmed : 1 = 0;
    std::uint8_t on_nic : 1 = 0;
  };

  const PeerHost* host = nullptr;
  Token token{};
  Qpn control_qpn{};
  std::uint16_t port = 0;
  bool on_nic : 1 = false;    // A path between NICs has been found, at some time.
  std::uint8_t flow : 4 = 0;  // Our flow on `path`.
  KnownPath path{};
};

// The numbers of the next message in each direction.
struct MessageCounts {
  std::uint32_t sent = kFirstNumber;      // Only MessageSender changes this count.
  std::uint32_t received = kFirstNumber;  // Only ActiveState changes this count.
};

// Whether a connection has found its peer, and whether the peer knows of it. The two facts are
// independent: a connection that has long been ready needs an introduction again when it has lost
// its path and inherits another.
class Readiness {
 public:
  // Whether a path has been found, at some time.
  [[nodiscard]] bool ready() const noexcept { return ready_; }
  [[nodiscard]] bool needs_introduction() const noexcept { return needs_introduction_; }
  // A path that is inherited shows nothing about this peer.
  [[nodiscard]] bool has_answered() const noexcept { return ready_ && !needs_introduction_; }

  // Returns whether the path is the connection's first.
  [[nodiscard]] bool on_path_found() noexcept { return !std::exchange(ready_, true); }
  // The connection starts on the path to another rank of the peer's host, so the peer may not know
  // us.
  void on_path_inherited() noexcept { needs_introduction_ = true; }
  // The peer has sent us a datagram or a control message, and so has our address.
  void on_peer_heard() noexcept { needs_introduction_ = false; }

 private:
  bool ready_ = false;
  bool needs_introduction_ = false;
};

struct IdleState {
  PeerRecord peer{};
  MessageCounts messages{};
  [[no_unique_address]] StreamSender::IdleState stream{};  // `readiness` lies in its padding.
  Readiness readiness{};
};
static_assert(sizeof(IdleState) <= 64, "a rank keeps an idle state for each of its peers");

}  // namespace roceway::endpoint
