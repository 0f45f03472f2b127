#include "endpoint/path/ping_responder.h"

#include "endpoint/active_state.h"

namespace roceway::endpoint {
namespace {

using Reply = ControlMessage::Reply;

std::uint8_t remembered_flow(const fabric::Host& host, const IdleState& idle_state,
                             const Origin& origin) noexcept {
  const PeerRecord::KnownPath& known = idle_state.peer.path;
  const bool is_known = known.mtu != 0 && (known.on_nic != 0) == origin.on_nic() &&
                        host.rails()[known.local].address == origin.path.local &&
                        idle_state.peer.host->contacts[known.remote].ip == origin.path.remote.ip;
  return is_known ? idle_state.peer.flow : 0;
}

}  // namespace

void PingResponder::answer(Instant now, Connection& connection, const ControlMessage& ping,
                           const Origin& origin) {
  if (ping.reply != Reply::kAsUsual && !devices_.has_flow(origin.device_index, ping.flows.back))
    return;
  device::Path path = origin.path;
  path.remote.port = connection.idle_state().peer.port;
  if (ping.reply == Reply::kTry) {
    path.flow = ping.flows.back;
  } else if (ping.reply == Reply::kAsUsual && connection.inactive()) {
    path.flow = remembered_flow(host_, connection.idle_state(), origin);
  } else {
    path.flow = connection.active_state().on_ping(now, ping, origin);
  }
  control_.send(now, origin.device_index,
                {path, origin.source, DatagramPort::kKey, ping.version, ping.afresh},
                {.kind = ControlMessage::Kind::kPong,
                 .to = ping.from,
                 .mtu = ping.mtu,
                 .stamp = ping.stamp,
                 .reply = ping.reply,
                 .flows = ping.flows,
                 .ping_overload = load_.on_ping(now)});
}

}  // namespace roceway::endpoint
