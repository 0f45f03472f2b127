// The measurements of a path that UDP probes make: whether it answers, its DSCP, MTU and loss.
#pragma once

#include "check/endpoint.h"
#include "check/probe/flow_scanner.h"
#include "check/results.h"

namespace roceway::check {

// After a few fills the prober asks how many have come, and waits for the answer. So the receiver's
// socket never overflows, however slowly that host runs, and what is missing was lost on the way.
class Prober {
 public:
  Prober(Endpoint& endpoint, const Fabric& fabric, const Path& path);

  // Sets udp, tcp, neighbour and flows. The other calls need an answer, and no silent flow.
  void reach(Measurement& result);
  void find_dscp(Measurement& result);
  void find_mtu(Measurement& result);
  void count_losses(Measurement& result, std::uint32_t probes, Duration limit);
  // Repeats the question until it is answered or `timeout` has passed.
  [[nodiscard]] std::optional<Probe> ask(Probe question, Duration timeout = kPeerTimeout);
  // Waits, and serves the endpoint meanwhile.
  void pause(Duration time);

 private:
  [[nodiscard]] std::optional<Probe> start_batch(Duration timeout = kPeerTimeout);
  // Sends `count` fills, and returns how many fills of the batch have come so far.
  [[nodiscard]] std::optional<std::uint32_t> fill(std::uint32_t count, std::size_t packet_size);
  [[nodiscard]] bool passes(std::size_t packet_size);

  Endpoint& endpoint_;
  FlowScanner scanner_;
  ProbeSocket* socket_ = nullptr;  // The socket of a flow that works.
  const RailInfo& own_;
  const RailInfo& remote_;
  SocketAddress target_;
  std::uint64_t token_;
  std::uint32_t batch_ = 0;
  std::uint32_t questions_ = 0;
  std::uint32_t fills_ = 0;
  bool has_fallen_silent_ = false;
};

}  // namespace roceway::check
