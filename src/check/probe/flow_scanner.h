// Probes a path on many flows, to find a bad member of an ECMP group or a bond, and where it is.
#pragma once

#include <bitset>
#include <span>

#include "check/endpoint.h"
#include "check/results.h"

namespace roceway::check {

class FlowScanner {
 public:
  FlowScanner(Endpoint& endpoint, const Fabric& fabric, const Path& path);

  // A socket whose flow has been answered, or null if no answer comes within `timeout`.
  [[nodiscard]] ProbeSocket* find_flow(Duration timeout);
  // Tries every flow, once find_flow() has found one that works. If a flow is lost, tracing leaves
  // the sockets unfit for other probes.
  [[nodiscard]] FlowResults scan();

 private:
  using Flows = std::bitset<Probe::kFlows>;

  void send(std::size_t flow);
  // Collects answers for `time`. Returns early, with true, once an answer comes on one of `wanted`.
  bool listen(Duration time, Flows wanted);
  [[nodiscard]] std::string find_interface(Flows lost);
  [[nodiscard]] std::optional<IpAddress> router_at(std::size_t flow, int hops);
  void find_router(std::size_t lost_flow, FlowResults& results);

  Endpoint& endpoint_;
  std::span<ProbeSocket> sockets_;
  SocketAddress target_;
  Probe echo_;
  Flows arrived_;
  Flows answered_;
};

}  // namespace roceway::check
