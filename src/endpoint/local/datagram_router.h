// A transport's connections by their peers' tokens, and the routing of each datagram to its
// connection.
#pragma once

#include <unordered_map>
#include <utility>

#include "endpoint/connection.h"
#include "endpoint/path/ping_responder.h"

namespace roceway::endpoint {

class DatagramRouter {
 public:
  // `parts` is only handed on to new connections.
  DatagramRouter(const Environment& environment, const Devices& devices, ControlChannel& control,
                 const TransportParts& parts) noexcept
      : env_{environment},
        token_{control.token()},
        parts_{parts},
        responder_{environment.host, devices, control} {}

  // Adds the connection if there is none. `introduced` says that `peer` comes from an introduction.
  Connection& connection_to(const Address& peer, bool introduced) {
    return connections_.try_emplace(peer.token, parts_, peer, introduced).first->second;
  }

  void on_datagram(Instant now, MutableBytes bytes, const Origin& origin);
  // Answers all the datagrams of a batch at once.
  void end_batch() noexcept {
    if (batch_from_ != nullptr) advance_batch();
  }
  // Whether a ping or a pong has come since clear_had_pings().
  [[nodiscard]] bool had_pings() const noexcept { return had_pings_; }
  void clear_had_pings() noexcept { had_pings_ = false; }

 private:
  void advance_batch() noexcept;
  void on_stream_datagram(MutableBytes bytes, const Origin& origin);
  void on_control(Instant now, const ControlMessage& message, const Origin& origin);
  // Returns null if there is no such connection, or its peer does not send from `origin`.
  [[nodiscard]] Connection* find(Token token, const Origin& origin) noexcept;
  // Like find(), but a peer that has introduced itself gets a connection if it has none.
  [[nodiscard]] Connection* find_or_accept(Token token, Bytes introduction, const Origin& origin);

  const Environment& env_;
  Token token_;
  const TransportParts& parts_;
  PingResponder responder_;
  std::unordered_map<Token, Connection> connections_;
  Connection* batch_from_ = nullptr;
  bool had_pings_ = false;
};

}  // namespace roceway::endpoint
