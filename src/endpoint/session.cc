#include "endpoint/session.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace roceway::endpoint {
namespace {

using Kind = ControlMessage::Kind;

// Longer than a keeper takes to notice a packet while its program computes.
constexpr Duration kFirstRetry = 4ms;

}  // namespace

void Session::start() {
  if (state_ != State::kNew) return;
  routes_ = candidate_routes(shared_.host, peer_);
  if (routes_.empty()) return fail(Fault::kNoRoute);
  enter(State::kProbing);
}

void Session::enter(State state) noexcept {
  state_ = state;
  attempts_ = 0;
  next_attempt_ = {};
  shared_.handshaking.enlist(*this);
  keep_watch();
  on_handshake_timer(shared_.host.now());
}

void Session::on_handshake_timer(Instant now) noexcept {
  if (now >= next_attempt_) {
    if (state_ == State::kRequesting) {
      send(routes_.front(), Kind::kRequest, routes_.front().mtu);
    } else if (state_ == State::kAccepting) {
      send(routes_.front(), Kind::kAccept);
    } else {
      // The best route has a head start, so that a slower network does not win by chance. A NIC's
      // is about half a second.
      const unsigned head_start = routes_.front().rail != kEngineRail ? 7 : 2;
      const std::size_t count = attempts_ < head_start ? 1 : routes_.size();
      for (const Route& route : std::span{routes_}.first(count))
        send(route, Kind::kPing, route.mtu);
    }
    next_attempt_ = now + kFirstRetry * (1 << std::min(attempts_++, 6U));
  }
  shared_.next_handshake = std::min(shared_.next_handshake, next_attempt_);
}

void Session::send(const Route& route, Kind kind, std::uint32_t mtu) noexcept {
  ControlMessage message{.kind = kind, .to = peer_.token, .mtu = mtu};
  if (kind == Kind::kRequest || kind == Kind::kAccept) {
    message.queue_pair = queue_pair_->info();
    message.rail = route.rail;
    message.version = route.version;
  }
  if (kind == Kind::kRequest) {
    shared_.address.encode(message.address);
    shared_.address.encode_host(message.host);
  }
  shared_.send_control(route.path, peer_.control_qpn, message);
}

void Session::on_control(const ControlMessage& message, const device::Path& path) noexcept {
  if (message.kind == Kind::kPong) {
    on_pong(message, path);
  } else if (message.kind == Kind::kRequest) {
    on_request(message, path);
  } else if (message.kind == Kind::kAccept) {
    on_accept(message);
  } else if (message.kind == Kind::kConfirm && state_ == State::kAccepting) {
    establish();
  } else if (message.kind == Kind::kReset) {
    fail(Fault::kReset);
  }
}

void Session::on_pong(const ControlMessage& pong, const device::Path& path) noexcept {
  const auto route = std::find_if(routes_.begin(), routes_.end(),
                                  [&](const Route& candidate) { return candidate.path == path; });
  if (route == routes_.end()) return;
  heard_ = true;
  if (pong.mtu != route->mtu) return watch_.on_small_pong();
  // The handshake is smaller than a ping, so a path that answers pings is no excuse for it.
  progressed_ = state_ == State::kProbing || ready();
  if (state_ == State::kProbing && create_queue_pair(*route)) enter(State::kRequesting);
}

void Session::on_request(const ControlMessage& request, const device::Path& path) noexcept {
  if (state_ == State::kRequesting && shared_.address.token < peer_.token) {
    return send(routes_.front(), Kind::kRequest, routes_.front().mtu);
  }
  if (state_ >= State::kAccepting) return;
  const fabric::Rail* const rail = shared_.host.find_rail(path.local);
  const std::uint8_t nic = request.rail != kEngineRail && rail != nullptr ? rail->nic : 0;
  if (request.rail != kEngineRail && nic == 0) return ++shared_.counters.dropped_malformed;
  if (create_queue_pair({path, request.mtu, nic, request.version}) && connect_queue_pair(request)) {
    enter(State::kAccepting);
  }
}

void Session::on_accept(const ControlMessage& accept) noexcept {
  if (state_ < State::kRequesting ||
      (state_ == State::kRequesting && !connect_queue_pair(accept))) {
    return;
  }
  // Also when ready, as the first may have been lost. It is accepting if it connects to itself.
  send(routes_.front(), Kind::kConfirm);
  if (!ready()) establish();
}

bool Session::create_queue_pair(Route route) noexcept {
  routes_ = {route};
  if (queue_pair_ && rail_ == route.rail) return true;
  if (queue_pair_) shared_.rails[rail_]->remove(queue_pair_->info().qpn);
  queue_pair_.reset();
  rail_ = route.rail;
  RailDevice& rail = *shared_.rails[rail_];
  try {
    if (!rail.stock(rail.device().capabilities().own_receives))
      throw Error{shared_.explain_shortage()};
    queue_pair_ = rail.device().create_rc(kSendDepth);
    rail.add(queue_pair_->info().qpn, *this);
  } catch (const Error& error) {
    fail(Fault::kDevice, error.what());
  }
  return !failed();
}

bool Session::connect_queue_pair(const ControlMessage& from_peer) noexcept {
  const Route& route = routes_.front();
  // A stopped peer's engine is silent, so the watch decides there. A NIC answers for a stopped
  // process, and the watch's pings do not go through it.
  const Duration patience = rail_ == kEngineRail ? Duration::max() : shared_.settings.peer_timeout;
  peer_rail_ = from_peer.rail;
  try {
    queue_pair_->connect({route.path, route.mtu, from_peer.queue_pair, patience, route.version});
  } catch (const Error& error) {
    fail(Fault::kDevice, error.what());
  }
  return !failed();
}

void Session::establish() noexcept {
  const auto has_nic = [](const Contact& contact) { return contact.nic.v1 || contact.nic.v2; };
  if (rail_ == kEngineRail && !shared_.host.nics().empty() &&
      std::any_of(peer_.contacts.begin(), peer_.contacts.end(), has_nic)) {
    if (shared_.settings.nic == NicUse::kRequired) {
      return fail(Fault::kDevice,
                  "both have NICs, but no path between those was found, and the setting nic is "
                  "required; put their addresses in one subnet, or route between them");
    }
    if (!std::exchange(shared_.warned_of_nic_path, true)) {
      shared_.log.warn_job(
          "nic-path",
          shared_.host.name() + " and " + peer_.host +
              " have NICs, but no path between those was found, so their engines talk over " +
              describe_routes());
    }
  }
  state_ = State::kReady;
  List<Session, Handshaking>::remove(*this);
  progressed_ = heard_ = true;
  ++shared_.counters.connections;
  if (rail_ != kEngineRail) ++shared_.counters.nic_connections;
  shared_.log.info(shared_.host.name() + " is connected to " + peer_.host + " over " +
                   describe_routes() + " with an MTU of " + std::to_string(routes_.front().mtu));
  on_ready();
}

void Session::check() noexcept {
  if (!ready() || std::exchange(heard_, false) || checking_) return;
  checking_ = true;
  keep_watch();
  send(routes_.front(), Kind::kPing);
}

void Session::on_tick(Duration elapsed) noexcept {
  if (checking_ && heard_) checking_ = heard_ = false;
  // Small packets that arrive say nothing of whether ours, which may be large, get through.
  const bool concerned = !ready() || has_work() || checking_;
  if (std::exchange(progressed_, false) || !concerned) {
    watch_.on_progress();
    inquiries_.clear();
    if (!concerned) List<Session, Watched>::remove(*this);
    return;
  }
  const Watch::Orders orders =
      watch_.on_tick(elapsed, poll_inquiries(), shared_.settings.peer_timeout);
  if (orders.fault != Fault::kNone) return fail(orders.fault);
  if (orders.ask) inquiries_.clear();
  for (const Route& route : routes_) {
    if (orders.ping) send(route, Kind::kPing);
    if (orders.ping && ready()) send(route, Kind::kPing, route.mtu);
    if (orders.ask)
      inquiries_.push_back(shared_.port.sentry->ask(route.path, identity_of(peer_.token)));
  }
  if (orders.warn) {
    ++shared_.counters.peers_stopped;
    shared_.log.warning(shared_.host.name() + " waits for a process on " + peer_.host + " over " +
                        describe_routes() + " that is stopped, as by a debugger or the scheduler");
  }
}

fabric::Presence Session::poll_inquiries() noexcept {
  auto best = inquiries_.empty() ? fabric::Presence::kAsking : fabric::Presence::kGone;
  for (const auto& inquiry : inquiries_) best = std::max(best, inquiry->poll());
  return best;
}

void Session::fail(Fault fault, std::string_view detail) noexcept {
  if (failed()) return;
  failure_ = explain(fault, detail);
  fault_ = fault;
  state_ = State::kFailed;
  if (queue_pair_) queue_pair_->abort();
  inquiries_.clear();
  List<Session, Watched>::remove(*this);
  List<Session, Handshaking>::remove(*this);
  shared_.failed.push_back(*this);
}

std::string Session::describe_routes() const {
  std::string text;
  for (const Route& route : routes_) {
    text += (text.empty() ? "" : " or ") + describe(shared_.host, route);
  }
  return text;
}

std::string Session::explain(Fault fault, std::string_view detail) const {
  const std::string& here = shared_.host.name();
  const std::string port = std::to_string(peer_.port);
  const std::string seconds = std::to_string(shared_.settings.peer_timeout / 1s) + " s";
  const std::string opening = here + (ready() ? " has lost " : " cannot reach ") + peer_.host +
                              " over " + describe_routes() + ": ";
  switch (fault) {
    case Fault::kDead:
      return opening + "the process there has died, or ended early; look for its own error " +
             "message, or for the out-of-memory killer in that host's log, or for a firewall that "
             "rejects TCP port " +
             port;
    case Fault::kUnreachable:
      return opening + "the host has not answered for " + seconds + "; likely it or a link is " +
             "down, or a firewall drops UDP and TCP port " + port;
    case Fault::kUdpBlocked:
      return opening + "the process answers by TCP, but has not by UDP for " + seconds +
             "; likely a firewall drops UDP, so open port " + port +
             " and the rest of ROCEWAY_PORTS";
    case Fault::kLargePacketsLost:
      return opening + "small packets pass, but large ones have not for " + seconds +
             "; likely a switch or router has a smaller MTU than the interfaces, so make them "
             "agree";
    case Fault::kReset:
      return opening + "the process there has given up the connection; see its own message";
    case Fault::kNoRoute:
      break;
    default:
      return opening + std::string{detail};
  }
  std::string text = here + " cannot reach " + peer_.host + ": there is no route to";
  for (const Contact& contact : peer_.contacts) text += ' ' + contact.ip.text();
  text += " from";
  for (const fabric::Rail& rail : shared_.host.rails()) {
    text += ' ' + rail.interface + " (" + rail.address.text() + ')';
  }
  return text + "; likely the hosts share no network, or ROCEWAY_RAILS leaves it out";
}

}  // namespace roceway::endpoint
