// What all connections of one transport share.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <queue>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "base/containers/list.h"
#include "base/containers/pool.h"
#include "base/containers/ring.h"
#include "base/containers/scattered.h"
#include "endpoint/control.h"
#include "endpoint/environment.h"
#include "endpoint/liveness/probe_queue.h"
#include "endpoint/memory/send_buffers.h"
#include "endpoint/path/path_reporter.h"
#include "endpoint/path/ping_load.h"
#include "endpoint/path/remote_host.h"
#include "endpoint/local/rail_device.h"
#include "endpoint/rc/quota.h"
#include "endpoint/ud/reassembly.h"
#include "endpoint/ud/datagram_credits.h"
#include "wire/packet.h"

namespace roceway::endpoint {

class Connection;
class ActiveState;
struct Ending;
struct Failed;

// Its calls come from Transport::progress() alone. They may submit operations, but not call that.
class Listener {
 public:
  virtual ~Listener() = default;
  // `data` is aligned to 8 bytes, and valid until this returns.
  virtual void on_message(std::uint8_t id, MutableBytes data) noexcept = 0;
  // The same for a message that has yet to be copied to `data`, as far as the listener wants that.
  virtual void on_scattered(std::uint8_t id, MutableBytes data, Scattered& pieces) noexcept {
    pieces.gather(data);
    on_message(id, data);
  }
  // Once for a connection. Its operations end as failed, before or after this.
  virtual void on_failure(Connection& connection) noexcept = 0;
};

struct Shared : Environment {
  using Timer = std::pair<Instant, Connection*>;

  // Throws Error.
  Shared(const Environment& environment, Memory& all_memory, Listener& above);

  // Why buffers could not be had.
  [[nodiscard]] std::string explain_shortage() const;
  [[nodiscard]] const PeerHost& intern(const Address& peer, bool introduced);
  [[nodiscard]] RemoteHost& remote_host(const PeerHost& peer);

  // Takes up the rails that have come up, for peers to learn of from the next introduction.
  void follow_links();

  // Fills in who it is from. It may be lost.
  void send_control(Instant now, std::size_t rail, device::DatagramTarget target,
                    ControlMessage message) noexcept;
  // Whether `rail` can send on that flow. The engine opens it if need be.
  [[nodiscard]] bool has_flow(std::size_t rail, std::uint8_t flow) const noexcept {
    return rail != kEngineRail || port.socket->source_port(flow) != 0;
  }
  // The engine is to be polled all the time, for a while. Where NICs are to carry the data, its
  // traffic is only the start of a connection, and is not expected for longer than this.
  static constexpr Duration kExpectedBesideNics = 500us;
  void expect_on(std::size_t rail, Instant until) noexcept {
    if (rail == kEngineRail) engine_busy_until = std::max(engine_busy_until, until);
  }
  // Whether messages pile up because the program does not take them.
  [[nodiscard]] bool backed_up() const noexcept { return !deferred.empty() && holding.crowded(); }

  // A whole message for the listener. It has `pieces` only while that may be called.
  void deliver(MutableBytes message, Scattered* pieces = nullptr) noexcept {
    if (!delivering) [[unlikely]] {
      return defer(message);
    }
    const auto id = std::to_integer<std::uint8_t>(message[0]);
    const MutableBytes data = message.subspan(kMessageHeaderSize);
    pieces == nullptr ? listener.on_message(id, data) : listener.on_scattered(id, data, *pieces);
  }

  Memory& memory;
  Listener& listener;
  bool delivering = false;  // Calls back are allowed just now.
  Address address;
  std::vector<std::byte> introduction;
  std::unordered_set<PeerHost, PeerHost::Hash> hosts;
  std::unordered_map<std::string, RemoteHost> remote_hosts;
  PathReporter news{host, counters, log};

  // The pools outlive the devices, which may still hold their buffers.
  SendBuffers buffers{memory, host.nics().empty() ? kMaxEngineMessage : kMaxNicMessage};
  ReassemblyPool holding{memory};
  Pool<Operation> operations;
  std::vector<device::SendRequest> chain;  // Room for those that one call posts.
  fabric::Port port;
  std::vector<std::unique_ptr<RailDevice>> rails;  // The engine, and then the NICs.
  std::deque<DatagramCredits> datagram_rooms;         // One for each of them.

  // An active state's deadline moves all the time. It sets a timer only for an earlier one.
  std::priority_queue<Timer, std::vector<Timer>, std::greater<>> timers;
  List<Lane> draining;
  // What waits for the next progress().
  Ring<PooledMessage> deferred;
  List<ActiveState, Ending> ending;
  List<ActiveState, Failed> failed;

  Instant engine_busy_until{};
  Quota promoted;  // Peers with RC queue pairs.
  Quota spread;    // Those with several on one path.
  SweepBudget sweeps;
  PingLoad ping_load;
  ProbeQueue suspects;
  unsigned link_changes = 0;  // Changes whenever there may be new paths.
  bool warned_of_nic_path = false;
  bool warned_of_queue_pair = false;

 private:
  [[gnu::cold]] void defer(Bytes message) noexcept;
  void open_rail(std::unique_ptr<device::Device> device);
};

}  // namespace roceway::endpoint
