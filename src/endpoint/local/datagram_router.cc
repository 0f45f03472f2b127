#include "endpoint/local/datagram_router.h"

#include <algorithm>

#include "endpoint/active_state.h"

namespace roceway::endpoint {

void DatagramRouter::on_datagram(Instant now, MutableBytes bytes, const Origin& origin) {
  if (Datagram::is_of_stream(bytes)) {
    on_stream_datagram(bytes, origin);
    return;
  }
  const auto message = ControlMessage::decode(bytes);
  if (!message) {
    ++env_.counters.dropped_malformed;
  } else if (message->to != token_) {
    ++env_.counters.dropped_stray;
  } else {
    Origin from = origin;
    from.is_ping_or_pong = message->is_ping_or_pong();
    on_control(now, *message, from);
  }
}

void DatagramRouter::on_stream_datagram(MutableBytes bytes, const Origin& origin) {
  const auto datagram = Datagram::decode(bytes);
  if (!datagram) {
    ++env_.counters.dropped_malformed;
    return;
  }
  Connection* const connection =
      datagram->to == token_ ? find_or_accept(datagram->from, datagram->introduction, origin)
                             : nullptr;
  if (connection == nullptr) {
    ++env_.counters.dropped_stray;
    return;
  }
  // The kernel may merge the datagrams of several ranks of one host.
  if (batch_from_ != connection) end_batch();
  connection->active_state().on_datagram(*datagram, bytes, origin);
  batch_from_ = connection;
}

void DatagramRouter::advance_batch() noexcept {
  std::exchange(batch_from_, nullptr)->active_state().advance(env_.host.now());
}

void DatagramRouter::on_control(Instant now, const ControlMessage& message, const Origin& origin) {
  Connection* const connection = message.kind == ControlMessage::Kind::kPong
                                     ? find(message.from, origin)
                                     : find_or_accept(message.from, message.introduction, origin);
  if (connection == nullptr) {
    ++env_.counters.dropped_stray;
    return;
  }
  if (message.is_ping_or_pong()) had_pings_ = true;
  // A ping that tells nothing new is answered without an active state.
  const bool is_ping = message.kind == ControlMessage::Kind::kPing;
  if (!is_ping || connection->failed() ||
      !connection->idle_state().peer.host->knows(message.introduction)) {
    connection->active_state().on_control(message, origin);
  }
  if (!is_ping || connection->failed()) return;
  if (connection->idle_state().peer.host->find(origin.path.remote.ip) == nullptr) {
    ++env_.counters.dropped_stray;
    return;
  }
  responder_.answer(now, *connection, message, origin);
}

Connection* DatagramRouter::find(Token token, const Origin& origin) noexcept {
  const auto found = connections_.find(token);
  if (found == connections_.end()) return nullptr;
  // A NIC's datagrams come from any port.
  const bool from_its_port =
      origin.on_nic() || origin.path.remote.port == found->second.idle_state().peer.port;
  return from_its_port || found->second.active_state().admits(origin) ? &found->second : nullptr;
}

Connection* DatagramRouter::find_or_accept(Token token, Bytes introduction, const Origin& origin) {
  Connection* const known = find(token, origin);
  if (known != nullptr || introduction.empty()) return known;
  const auto peer = Address::from_introduction(token, introduction);
  const auto is_source = [&](const Contact& contact) {
    return contact.ip == origin.path.remote.ip;
  };
  if (!peer || std::ranges::none_of(peer->contacts, is_source)) return nullptr;
  connection_to(*peer, true);
  return find(token, origin);
}

}  // namespace roceway::endpoint
