#include "check/probe/flow_scanner.h"

#include <net/if.h>

#include <algorithm>
#include <bit>
#include <set>

namespace roceway::check {
namespace {

// This many losses in a row are no accident, even on a path that loses a third of its packets.
constexpr unsigned kTriesOfAFlow = 16;
// How long an echo, or a router's ICMP message, is awaited before the probe is repeated.
constexpr Duration kRepeatAfter = 50ms;
// How long the other flows' answers and traces may trail the first.
constexpr Duration kTimeForStragglers = 5ms;
// How often a socket's error queue is read while a router's answer is awaited.
constexpr Duration kTracePollInterval = 1ms;
constexpr int kMostHops = 16;
// Routers answer only a few probes a second with ICMP.
constexpr unsigned kTriesOfAHop = 2;
constexpr unsigned kWorkingFlowsTraced = 6;

template <typename Flows>
std::size_t first_of(const Flows& flows) noexcept {
  return static_cast<std::size_t>(std::countr_zero(flows.to_ullong()));
}

}  // namespace

FlowScanner::FlowScanner(Endpoint& endpoint, const Fabric& fabric, const Path& path)
    : endpoint_{endpoint},
      sockets_{endpoint.open_flow_sockets(path.from_rail)},
      target_{fabric.target(path).address, fabric.hosts[path.to].answer_port},
      echo_{.kind = Probe::Kind::kEcho,
            .token = fabric.hosts[path.to].token,
            .batch = endpoint.new_batch()} {}

void FlowScanner::send(std::size_t flow) {
  echo_.number = static_cast<std::uint32_t>(flow);
  sockets_[flow].send(echo_, target_);
}

bool FlowScanner::listen(Duration time, Flows wanted) {
  Wakeups end;
  end.at(endpoint_.now() + time);
  Flows heard;
  while ((heard & wanted).none() && endpoint_.now() < end.deadline) {
    endpoint_.serve(end);
    for (const Probe& answer : endpoint_.take_answers()) {
      if (answer.batch != echo_.batch || answer.number >= sockets_.size()) continue;
      heard.set(answer.number);
      arrived_ |= answer.address;
    }
  }
  answered_ |= heard;
  return (heard & wanted).any();
}

ProbeSocket* FlowScanner::find_flow(Duration timeout) {
  for (const Instant end = endpoint_.now() + timeout; answered_.none() && endpoint_.now() < end;) {
    for (std::size_t flow = 0; flow < sockets_.size(); ++flow) send(flow);
    listen(kRepeatAfter, ~Flows{});
  }
  return answered_.any() ? &sockets_[first_of(answered_)] : nullptr;
}

FlowResults FlowScanner::scan() {
  // A try counts only once a flow that works has been answered behind it, as the peer may be slow.
  const std::size_t control_flow = first_of(answered_);
  const Instant end = endpoint_.now() + kPeerTimeout;
  for (unsigned tries = 0; tries < kTriesOfAFlow && answered_.count() < sockets_.size();) {
    if (endpoint_.now() >= end) return {};
    for (std::size_t flow = 0; flow < sockets_.size(); ++flow) {
      if (!answered_[flow]) send(flow);
    }
    send(control_flow);
    tries += listen(kRepeatAfter, Flows{}.set(control_flow)) ? 1 : 0;
    if (answered_.count() < sockets_.size()) listen(kTimeForStragglers, {});
  }
  const Flows all = ~Flows{} >> (Probe::kFlows - sockets_.size());
  const Flows lost = all & ~arrived_;
  FlowResults results;
  results.tried = static_cast<std::uint32_t>(all.count());
  results.lost = static_cast<std::uint32_t>(lost.count());
  results.unanswered = static_cast<std::uint32_t>((all & arrived_ & ~answered_).count());
  if (lost.none()) return results;
  results.port = sockets_[first_of(lost)].port();
  results.interface = find_interface(lost);
  if (results.interface.empty()) find_router(first_of(lost), results);
  return results;
}

std::string FlowScanner::find_interface(Flows lost) {
  std::set<unsigned> of_lost;
  std::set<unsigned> of_working;
  for (std::size_t flow = 0; flow < sockets_.size(); ++flow) {
    sockets_[flow].trace_up_to(kMostHops);
    send(flow);
  }
  listen(kTimeForStragglers, {});
  for (std::size_t flow = 0; flow < sockets_.size(); ++flow) {
    unsigned last = 0;
    while (const auto trace = sockets_[flow].read_trace()) {
      if (trace->interface != 0) last = trace->interface;
    }
    (lost[flow] ? of_lost : of_working).insert(last);
  }
  std::array<char, IF_NAMESIZE> name{};
  const unsigned suspect = *of_lost.begin();
  const bool alone = of_lost.size() == 1 && !of_working.contains(suspect);
  return alone && if_indextoname(suspect, name.data()) != nullptr ? name.data() : "";
}

std::optional<IpAddress> FlowScanner::router_at(std::size_t flow, int hops) {
  sockets_[flow].trace_up_to(hops);
  for (unsigned tries = 0; tries < kTriesOfAHop; ++tries) {
    send(flow);
    for (const Instant end = endpoint_.now() + kRepeatAfter; endpoint_.now() < end;) {
      listen(kTracePollInterval, {});
      while (const auto trace = sockets_[flow].read_trace()) {
        if (trace->router) return trace->router;
      }
    }
  }
  return std::nullopt;
}

// Traces the route as traceroute does, but with the ports of the lost flow, so that it takes that
// flow's route.
void FlowScanner::find_router(std::size_t lost_flow, FlowResults& results) {
  int last_hop = 0;
  for (int hops = 1; hops <= std::min(last_hop + 2, kMostHops); ++hops) {
    if (const auto router = router_at(lost_flow, hops)) {
      results.router = router->text();
      last_hop = hops;
    }
  }
  std::set<std::string> working;
  for (std::size_t flow = 0, traced = 0; flow < sockets_.size() && traced < kWorkingFlowsTraced;
       ++flow) {
    if (!answered_[flow]) continue;
    ++traced;
    if (last_hop != 0 && router_at(flow, last_hop).value_or(IpAddress{}).text() != results.router)
      continue;
    if (const auto next = router_at(flow, last_hop + 1)) working.insert(next->text());
  }
  results.working_routers.assign(working.begin(), working.end());
}

}  // namespace roceway::check
