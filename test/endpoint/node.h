// A transport on a simulated host, and a record of what it reports.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "endpoint/transport.h"
#include "test/sim/nic.h"
#include "test/sim/support.h"

namespace roceway::endpoint {

class Node final : private Transport::Listener {
 public:
  // The host must have all of its rails by now.
  explicit Node(sim::Host& own_host)
      : host{own_host}, memory{host}, transport{host.environment(), memory, *this} {
    host.step = [this] { return (computing ? transport.maintain() : transport.progress()) != 0; };
    host.add_wakeups = [this](Wakeups& wakeups) {
      transport.add_wakeups(wakeups);
      if (!computing && transport.has_news()) wakeups.at_once();
    };
  }

  Connection& to(const Node& peer) { return transport.connect(peer.transport.address()); }
  // Returns a callback that adds to `outcomes`.
  [[nodiscard]] Callback recorder() {
    return {.done = [](void* self, bool ok) { static_cast<Node*>(self)->outcomes.push_back(ok); },
            .done_argument = this};
  }
  // Returns whether there was room.
  bool send(Connection& connection, const sim::Data& data) {
    std::byte* const place =
        connection.reserve(static_cast<std::uint8_t>(data.size()), data.size());
    if (place == nullptr) return false;
    copy_bytes(place, data);
    connection.commit(data.size());
    connection.flush(recorder());
    return true;
  }

  sim::Host& host;
  Memory memory;
  Transport transport;
  bool computing = false;  // While this is set, only the keeper runs.
  std::vector<sim::Data> messages;
  std::vector<bool> outcomes;
  std::vector<std::string> failures;
  std::function<void(Bytes)> on_arrival;  // If set, gets the messages in place of `messages`.

 private:
  void on_message(std::uint8_t id, MutableBytes data) noexcept override {
    EXPECT_EQ(id, static_cast<std::uint8_t>(data.size()));
    if (on_arrival) return on_arrival(data);
    messages.emplace_back(data.begin(), data.end());
  }
  void on_failure(Connection& connection) noexcept override {
    failures.push_back(connection.failure());
  }
};

// Consecutive seeds go through the three values of the setting `endpoints`.
inline EndpointUse endpoints_for(std::uint64_t seed) { return static_cast<EndpointUse>(seed % 3); }

// Adds a host that has e1 to e`rails - 1` besides e0, each on a network of its own.
inline sim::Host& add_host(sim::Network& net, unsigned rails, bool with_nics = false) {
  sim::Host& host = net.add_host();
  for (unsigned rail = 1; rail < rails; ++rail) {
    const std::string ip = "10." + std::to_string(rail) + ".0." + host.name().substr(1);
    host.own_rails.push_back(
        {'e' + std::to_string(rail), IpAddress::parse(ip).value(), 24, net.options.mtu});
  }
  return with_nics ? sim::add_nic(host) : host;
}

inline unsigned rail_of(const sim::Frame& frame) {
  return std::to_integer<unsigned>(frame.destination.ip.bytes()[1]) % 77;
}

// Sends `count` small messages, and returns whether all arrived in order.
inline bool send_in_order(sim::Network& net, Node& from, Node& to, unsigned count) {
  std::vector<sim::Data> sent;
  to.messages.clear();
  Connection& connection = from.to(to);
  for (unsigned i = 0; i < count; ++i) {
    if (!net.run_until([&] { return connection.has_room(); }, 1s)) return false;
    from.send(connection, sent.emplace_back(sim::pattern(100, i)));
    net.run_for(2us);
  }
  return net.run_until([&] { return connection.idle(); }, 5s) && to.messages == sent;
}

// Two nodes, on the hosts h1 and h2.
struct Pair {
  explicit Pair(const sim::NetworkOptions& options = {}, unsigned rails = 1, bool with_nics = false)
      : net{options}, a{add_host(net, rails, with_nics)}, b{add_host(net, rails, with_nics)} {}

  void use(EndpointUse endpoints) {
    a.host.settings.endpoints = b.host.settings.endpoints = endpoints;
  }
  // Sends a message each way, and returns whether both arrived and were acknowledged.
  [[nodiscard]] bool exchange(Duration limit = 10s) { return exchange(net, a, b, limit); }
  [[nodiscard]] static bool exchange(sim::Network& net, Node& a, Node& b, Duration limit = 10s) {
    const sim::Data there = sim::pattern(3000, a.outcomes.size());
    const sim::Data back = sim::pattern(5000, b.outcomes.size());
    if (!a.send(a.to(b), there) || !b.send(b.to(a), back)) return false;
    a.to(b).request_ack();
    b.to(a).request_ack();
    return net.run_until([&] { return a.to(b).idle() && b.to(a).idle(); }, limit) &&
           a.outcomes.back() && b.outcomes.back() && b.messages.back() == there &&
           a.messages.back() == back;
  }

  sim::Network net;
  Node a;
  Node b;
};

// h1 works on memory of h2's.
struct RemotePair : Pair {
  static constexpr std::size_t kWords = 65'536;

  explicit RemotePair(const sim::NetworkOptions& options = {}, unsigned rails = 1)
      : Pair{options, rails} {
    use(endpoints_for(options.seed));
  }

  // Submits an operation on `count` words from `local_word` here and from `remote_word` there.
  void start(Operation::Kind kind, std::size_t local_word, std::size_t remote_word,
             std::size_t count = 1, std::uint64_t operand = 0, std::uint64_t compare = 0) {
    ASSERT_TRUE(net.run_until([&] { return connection.has_room(); }, 10s));
    Operation& operation = *connection.prepare(
        kind, std::as_writable_bytes(std::span{local}.subspan(local_word, count)), local_key);
    operation.key = remote_key->pack();
    operation.remote_address = address_of(remote.data()) + 8 * remote_word;
    operation.operand = operand;
    operation.compare = compare;
    operation.callback = a.recorder();
    connection.submit(operation);
  }
  [[nodiscard]] bool run_until_idle(Duration limit = 10s) {
    return net.run_until([&] { return connection.idle(); }, limit);
  }

  std::vector<std::uint64_t> local = std::vector<std::uint64_t>(kWords);
  std::vector<std::uint64_t> remote = local;
  Registration* local_key =
      a.memory.add(std::as_writable_bytes(std::span{local}), device::Access::kLocalWrite);
  Registration* remote_key =
      b.memory.add(std::as_writable_bytes(std::span{remote}), device::Access::kAll);
  Connection& connection = a.to(b);
};

}  // namespace roceway::endpoint
