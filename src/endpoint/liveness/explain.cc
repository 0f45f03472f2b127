#include "endpoint/liveness/explain.h"

#include <algorithm>

namespace roceway::endpoint {
namespace {

std::string list_paths(const fabric::Host& host, const Paths& paths, std::string_view said) {
  std::string text;
  for (const auto& path : paths.all()) {
    const std::string state = describe_state(*path);
    text += (text.empty() ? ". Paths: " : ". ") + describe(host, *path) + ": " +
            (state != said ? state : "as above");
  }
  return text;
}

std::string explain_no_route(const fabric::Host& host, const PeerHost& peer) {
  std::string text = "there is no route to";
  for (const Contact& contact : peer.contacts) text += ' ' + contact.ip.text();
  text += " from";
  for (const fabric::Rail& rail : host.rails()) {
    text += ' ' + rail.interface + " (" + rail.address.text() + ')';
  }
  return text + "; likely the hosts share no network, or ROCEWAY_RAILS leaves it out";
}

bool all_may_miss_the_peer(const fabric::Host& host, const IdleState& idle_state,
                           const Paths& paths) {
  return !idle_state.readiness.has_answered() &&
         std::ranges::all_of(paths.all(), [&](const auto& path) {
           return may_miss_the_peer(host, *idle_state.peer.host, *path);
         });
}

// Returns an empty text if no answer by TCP has shown a translation.
std::string explain_translation(const fabric::LivenessProber& prober, const Paths& paths) {
  for (const auto& path : paths.all()) {
    if (const auto seen = prober.translation_on(path->path)) {
      return "addresses are translated (NAT) on the way, so that packets from " +
             path->path.local.text() + " arrive from " + seen->text() +
             ", and RoCE's checksum covers the addresses; exempt the traffic between the job's "
             "hosts from masquerading, or give containers their host's network";
    }
  }
  return {};
}

std::string explain_cause(const Environment& environment, const fabric::LivenessProber& prober,
                          const IdleState& idle_state, const Paths& paths, Fault fault,
                          std::string_view detail) {
  const fabric::Host& host = environment.host;
  const std::string port = std::to_string(idle_state.peer.port);
  const std::string seconds = std::to_string(environment.settings.peer_timeout / 1s) + " s";
  switch (fault) {
    case Fault::kDead:
      // A port that has never answered may never have been open to us.
      return (idle_state.readiness.has_answered()
                  ? ""
                  : "port " + port + " is refused, so a firewall rejects it, or ") +
             "the process there has died, or ended early; look for its own error message, or for "
             "the out-of-memory killer in that host's log";
    case Fault::kRefused:
      return "the process there has not answered for " + seconds + ", and TCP port " + port +
             " is refused; likely it is stopped and a firewall rejects that port, or it has ended "
             "and a firewall drops the ICMP message that would prove it; let both pass";
    case Fault::kShortage:
      return "the process there has not answered for " + seconds +
             ", and this one has no file descriptor, port or memory left to ask its host whether "
             "it is only stopped; see ulimit -n on " +
             host.name();
    case Fault::kUnreachable:
      if (all_may_miss_the_peer(host, idle_state, paths)) {
        return "every address that it has published is also one of " + host.name() +
               "'s own, and it has not answered there for " + seconds +
               "; likely both hosts have the same local networks, so name the one that joins "
               "them in ROCEWAY_RAILS";
      }
      return "the host has not answered for " + seconds +
             "; likely it or a link is down, or a firewall drops UDP and TCP port " + port;
    case Fault::kUdpBlocked:
      if (std::string cause = explain_translation(prober, paths); !cause.empty()) return cause;
      return "the process answers by TCP, but has not by UDP for " + seconds +
             "; likely a firewall drops UDP, so open port " + port +
             " and the rest of ROCEWAY_PORTS" + (idle_state.peer.on_nic ? ", and 4791" : "");
    case Fault::kReset:
      return "the process there has given up the connection; see its own message";
    case Fault::kNoRoute:
      return explain_no_route(host, *idle_state.peer.host);
    default:
      return std::string{detail};
  }
}

}  // namespace

std::string explain_failure(const Environment& environment, const fabric::LivenessProber& prober,
                            const IdleState& idle_state, const Paths& paths, Fault fault,
                            std::string_view detail) {
  const fabric::Host& host = environment.host;
  return host.name() + (idle_state.readiness.has_answered() ? " has lost " : " cannot reach ") +
         idle_state.peer.host->name + ": " +
         explain_cause(environment, prober, idle_state, paths, fault, detail) +
         list_paths(host, paths, detail);
}

std::string explain_stop(const fabric::Host& host, const IdleState& idle_state,
                         const Paths& paths) {
  const Path* const best = paths.best_for_datagrams();
  return host.name() + " waits for a process on " + idle_state.peer.host->name + " over " +
         describe(host, best != nullptr ? *best : *paths.all().front()) +
         " that is stopped, as by a debugger or the scheduler";
}

std::string explain_stall(const fabric::Host& host, const IdleState& idle_state, const Path& path) {
  return host.name() + " has got nothing through its RC queue pair with " +
         idle_state.peer.host->name + " over " + describe(host, path) +
         ", though pings return, and goes on over UD for now; likely that process takes no " +
         "messages, or a firewall drops RC packets";
}

std::string explain_engines(const fabric::Host& host, const IdleState& idle_state,
                            const Paths& paths) {
  return host.name() + " and " + idle_state.peer.host->name +
         " have NICs, but no path between those works, so their engines talk; likely the NICs "
         "share no network, or a firewall or router does not pass UDP port 4791" +
         list_paths(host, paths, {});
}

}  // namespace roceway::endpoint
