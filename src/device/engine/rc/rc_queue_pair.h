// An engine's RC queue pair: it hands packets to its two halves, and sends what they give back.
#pragma once

#include <optional>

#include "base/containers/list.h"
#include "device/device.h"
#include "device/engine/rc/requester/requester.h"
#include "device/engine/rc/responder.h"
#include "wire/icrc.h"

namespace roceway::engine {

class Engine;
struct Active;

class RcQueuePair final : public device::RcQueuePair, public Link<Active> {
 public:
  // The caller has taken a window in the socket's queue for `qpn`. The destructor gives it back.
  RcQueuePair(Engine& engine, Counters& counters, Qpn qpn, Psn first_psn,
              std::size_t send_depth) noexcept;
  ~RcQueuePair() override;

  [[nodiscard]] device::QueuePairInfo info() const noexcept override;
  void connect(const device::RcParameters& parameters) override;
  [[nodiscard]] std::size_t post_send(
      std::span<const device::SendRequest> requests) noexcept override;
  [[nodiscard]] bool post_message(MutableBytes message, device::Lkey lkey) noexcept override;
  [[nodiscard]] std::size_t unsent() noexcept override;
  [[nodiscard]] bool competes() const noexcept override {
    return requester_ && requester_->competes();
  }
  void request_ack() noexcept override;
  void abort() noexcept override;
  [[nodiscard]] std::uint32_t writes_served() const noexcept override {
    return responder_ ? responder_->writes_served() : 0;
  }

  // Whether packets from `source` are this queue pair's. A NIC sends from any port.
  [[nodiscard]] bool accepts(const SocketAddress& source) const noexcept {
    return requester_ && source.ip == path_.remote.ip && (!extended_ || source.port == peer_port_);
  }
  // The ICRC's flow for a packet from a `source` that accepts() has passed.
  [[nodiscard]] wire::Icrc& icrc_for(const SocketAddress& source) noexcept {
    if (source.port != inbound_icrc_.flow().source.port) [[unlikely]] {
      inbound_icrc_ = wire::Icrc{{source, inbound_icrc_.flow().destination}};
    }
    return inbound_icrc_;
  }
  [[nodiscard]] bool extended() const noexcept { return extended_; }

  // Is called before on_packet(), for a packet that a switch has marked with ECN.
  [[gnu::cold]] void on_mark(Instant now, const wire::Packet& packet) noexcept;
  void on_packet(Instant now, Stamp arrived, wire::Packet& packet) noexcept;
  // Takes those of `datagrams`, of `size` bytes each, that go on in order with the transfer of the
  // `last` packet, and returns how many. The first should have the IP ID `ip_id`.
  [[nodiscard]] std::size_t take_run(Instant now, const wire::Packet& last, Bytes datagrams,
                                     std::size_t size, std::uint16_t ip_id) noexcept;
  // The timer that was set for `due` has fired.
  void on_timer(Instant now, Instant due) noexcept;
  // Sends a burst of what there is, and arranges to be called again for the rest.
  void transmit(Instant now, bool with_ack) noexcept;

 private:
  void on_acknowledge(Instant now, Stamp arrived, const wire::Packet& packet) noexcept;
  void send_alone(const wire::Packet& packet) noexcept;
  void set_timer(Instant due) noexcept;
  // add_requests() and add_responses() keep `now` current. The first returns whether it stopped
  // only to let other queue pairs have a turn.
  [[nodiscard]] bool add_requests(Instant& now) noexcept;
  // Returns when to go on with the responses.
  [[nodiscard]] Instant add_responses(Instant& now) noexcept;

  Engine& engine_;
  Counters& counters_;
  Qpn qpn_;
  std::size_t queue_;
  Psn first_psn_;
  std::size_t send_depth_;
  device::Path path_;
  wire::Icrc outbound_icrc_;
  wire::Icrc inbound_icrc_;
  std::uint32_t mtu_ = 0;
  std::uint16_t peer_port_ = 0;  // The port from which the peer sends.
  bool extended_ = false;
  Qpn remote_{};
  Instant next_notification_{};
  Instant timer_ = kNever;  // The earliest timer that the engine has for this queue pair.
  // Both halves exist from connect() on.
  std::optional<Requester> requester_;
  std::optional<Responder> responder_;
};

}  // namespace roceway::engine
