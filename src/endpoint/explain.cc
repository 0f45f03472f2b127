#include "endpoint/explain.h"

namespace roceway::endpoint {
namespace {

std::string list_paths(const Shared& shared, const Paths& paths, std::string_view said) {
  std::string text;
  for (const auto& path : paths.all()) {
    const std::string state = describe_state(*path);
    text += (text.empty() ? ". Paths: " : ". ") + describe(shared.host, *path) + ": " +
            (state != said ? state : "as above");
  }
  return text;
}

std::string explain_no_route(const Shared& shared, const PeerHost& peer) {
  std::string text = "there is no route to";
  for (const Contact& contact : peer.contacts) text += ' ' + contact.ip.text();
  text += " from";
  for (const fabric::Rail& rail : shared.host.rails()) {
    text += ' ' + rail.interface + " (" + rail.address.text() + ')';
  }
  return text + "; likely the hosts share no network, or ROCEWAY_RAILS leaves it out";
}

std::string explain_cause(const Shared& shared, const Standing& standing, Fault fault,
                          std::string_view detail) {
  const std::string port = std::to_string(standing.port);
  const std::string seconds = std::to_string(shared.settings.peer_timeout / 1s) + " s";
  switch (fault) {
    case Fault::kDead:
      return "the process there has died, or ended early; look for its own error message, or for "
             "the out-of-memory killer in that host's log, or for a firewall that rejects TCP "
             "port " +
             port;
    case Fault::kUnreachable:
      return "the host has not answered for " + seconds +
             "; likely it or a link is down, or a firewall drops UDP and TCP port " + port;
    case Fault::kUdpBlocked:
      return "the process answers by TCP, but has not by UDP for " + seconds +
             "; likely a firewall drops UDP, so open port " + port +
             " and the rest of ROCEWAY_PORTS" + (standing.on_nic ? ", and 4791" : "");
    case Fault::kReset:
      return "the process there has given up the connection; see its own message";
    case Fault::kNoRoute:
      return explain_no_route(shared, *standing.host);
    default:
      return std::string{detail};
  }
}

}  // namespace

std::string explain_failure(const Shared& shared, const Standing& standing, const Paths& paths,
                            Fault fault, std::string_view detail) {
  return shared.host.name() + (standing.ready ? " has lost " : " cannot reach ") +
         standing.host->name + ": " + explain_cause(shared, standing, fault, detail) +
         list_paths(shared, paths, detail);
}

std::string explain_stop(const Shared& shared, const Standing& standing, const Paths& paths) {
  const Path* const best = paths.best_for_datagrams();
  return shared.host.name() + " waits for a process on " + standing.host->name + " over " +
         describe(shared.host, best != nullptr ? *best : *paths.all().front()) +
         " that is stopped, as by a debugger or the scheduler";
}

std::string explain_stall(const Shared& shared, const Standing& standing, const Path& path) {
  return shared.host.name() + " has got nothing through its RC queue pair with " +
         standing.host->name + " over " + describe(shared.host, path) +
         ", though pings return, and goes on over UD for now; likely that process takes no " +
         "messages, or a firewall drops RC packets";
}

std::string explain_engines(const Shared& shared, const Standing& standing, const Paths& paths) {
  return shared.host.name() + " and " + standing.host->name +
         " have NICs, but no path between those works, so their engines talk; likely the NICs "
         "share no network, or a firewall or router does not pass UDP port 4791" +
         list_paths(shared, paths, {});
}

}  // namespace roceway::endpoint
