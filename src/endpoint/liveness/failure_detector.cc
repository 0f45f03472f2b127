#include "endpoint/liveness/failure_detector.h"

#include <algorithm>

namespace roceway::endpoint {
namespace {

using fabric::Presence;
using fabric::Question;

constexpr Duration kDatagramGap = 10ms;  // Less than a round of pings.

}  // namespace

SilenceClassifier::Actions FailureDetector::on_tick(Shared& shared, const IdleState& idle_state,
                                       const Paths& paths, Duration elapsed) {
  fabric::LivenessProber& prober = *shared.port.prober;
  const std::uint32_t identity = identity_of(idle_state.token);
  auto best = targets_.empty() ? Presence::kAsking : Presence::kGone;
  bool any_gone = false;
  for (Target& target : targets_) {
    const Presence presence = poll(target, prober, identity);
    best = std::max(best, presence);
    any_gone = any_gone || (presence == Presence::kGone && target.was_working);
  }
  if (any_gone && best < Presence::kListening) best = Presence::kGone;

  const SilenceClassifier::Actions actions = classifier_.on_tick(elapsed, best, shared.settings.peer_timeout);
  if (actions.ask) {
    add_targets(shared, idle_state, paths);
    for (Target& target : targets_) ask_again(target, prober, identity);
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

void FailureDetector::add_targets(const Shared& shared, const IdleState& idle_state,
                                  const Paths& paths) {
  for (const auto& path : paths.all()) {
    const auto is_this = [&](const Target& target) { return target.path == path->path; };
    if (path->rail != kEngineRail || std::ranges::any_of(targets_, is_this)) continue;
    // An address that has never led to the peer may be another host's, whose word means nothing.
    const auto has_led_there = [&](const auto& other) {
      return other->was_good && other->path == path->path;
    };
    if (idle_state.has_answered() ? std::ranges::any_of(paths.all(), has_led_there)
                                  : !may_miss_the_peer(shared.host, *idle_state.host, *path)) {
      const auto works = [&](const auto& other) {
        return other->good() && other->path == path->path;
      };
      targets_.push_back({path->path, std::ranges::any_of(paths.all(), works)});
    }
  }
}

Presence FailureDetector::poll(Target& target, fabric::LivenessProber& prober,
                               std::uint32_t identity) {
  Presence presence = target.process->poll();
  if (presence == Presence::kAsking) {
    const Presence listener = target.listener ? target.listener->poll() : Presence::kAsking;
    if (!target.listener) target.listener = prober.ask(Question::kListener, target.path, identity);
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
  if (!target.udp_port) target.udp_port = prober.ask(Question::kUdpPort, target.path, identity);
  const Presence udp_port = target.udp_port->poll();
  if (udp_port == Presence::kGone) return Presence::kGone;
  if (udp_port != Presence::kAsking) target.udp_port.reset();  // It could not be asked this time.
  return presence;
}

void FailureDetector::ask_again(Target& target, fabric::LivenessProber& prober,
                                std::uint32_t identity) {
  target.was_listening = target.listener && target.listener->poll() == Presence::kListening;
  // The old questions go first, as their descriptors may be the only ones to be had.
  target.listener.reset();
  target.process.reset();
  target.process = prober.ask(Question::kProcess, target.path, identity);
}

}  // namespace roceway::endpoint
