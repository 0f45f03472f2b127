#include "endpoint/liveness/failure_detector.h"

#include <algorithm>

namespace roceway::endpoint {
namespace {

using fabric::Presence;
using fabric::Question;

// The gap between the datagrams that probe the UDP port is less than a round of pings.
constexpr Duration kDatagramGap = 10ms;

}  // namespace

SilenceClassifier::Actions FailureDetector::on_tick(Duration elapsed) {
  auto best = targets_.empty() ? Presence::kAsking : Presence::kGone;
  bool any_gone = false;
  for (Target& target : targets_) {
    const Presence presence = poll(target);
    best = std::max(best, presence);
    any_gone = any_gone || (presence == Presence::kGone && target.was_working);
  }
  if (any_gone && best < Presence::kListening) best = Presence::kGone;

  const SilenceClassifier::Actions actions =
      classifier_.on_tick(elapsed, best, env_.settings.peer_timeout);
  if (actions.probe) {
    add_targets();
    for (Target& target : targets_) probe_again(target);
  }
  return actions;
}

void FailureDetector::before_sending(Instant now) noexcept {
  if (targets_.empty() || now < next_datagram_) return;
  next_datagram_ = now + kDatagramGap;
  for (const Target& target : targets_) {
    if (target.udp_port) static_cast<void>(target.udp_port->poll());
  }
}

void FailureDetector::add_targets() {
  for (const auto& path : paths_.all()) {
    const auto is_this = [&](const Target& target) { return target.path == path->path; };
    if (path->on_nic() || std::ranges::any_of(targets_, is_this)) continue;
    // An address that has never led to the peer may be another host's, whose word means nothing.
    const auto has_led_there = [&](const auto& other) {
      return other->has_worked() && other->path == path->path;
    };
    if (idle_state_.readiness.has_answered()
            ? std::ranges::any_of(paths_.all(), has_led_there)
            : !may_miss_the_peer(env_.host, *idle_state_.peer.host, *path)) {
      const auto works = [&](const auto& other) {
        return other->good() && other->path == path->path;
      };
      targets_.push_back({path->path, std::ranges::any_of(paths_.all(), works)});
    }
  }
}

Presence FailureDetector::poll(Target& target) {
  Presence presence = target.process->poll();
  if (presence == Presence::kAsking) {
    const Presence listener = target.listener ? target.listener->poll() : Presence::kAsking;
    if (!target.listener) target.listener = ask(Question::kListener, target);
    const bool stands = listener == Presence::kAsking && target.was_listening;
    presence = stands ? Presence::kListening : listener;
  } else {
    target.listener.reset();
  }
  if (presence >= Presence::kListening) {
    target.has_accepted = true;
    target.udp_port.reset();
    return presence;
  }
  if (presence == Presence::kGone || (presence == Presence::kRefused && target.has_accepted)) {
    return Presence::kGone;
  }
  if (!target.udp_port) target.udp_port = ask(Question::kUdpPort, target);
  const Presence udp_port = target.udp_port->poll();
  if (udp_port == Presence::kGone) return Presence::kGone;
  if (udp_port != Presence::kAsking) target.udp_port.reset();  // The probe could not be sent.
  return presence;
}

void FailureDetector::probe_again(Target& target) {
  target.was_listening = target.listener && target.listener->poll() == Presence::kListening;
  // The old probes are closed first, as their descriptors may be the only ones to be had.
  target.listener.reset();
  target.process.reset();
  target.process = ask(Question::kProcess, target);
}

}  // namespace roceway::endpoint
