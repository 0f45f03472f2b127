// A transport on a simulated host, and a record of what it reports.
#pragma once

#include <string>
#include <vector>

#include "endpoint/transport.h"
#include "test/sim/support.h"

namespace roceway::endpoint {

class Node final : private Transport::Listener {
 public:
  // The host's rails are as they are to stay.
  explicit Node(sim::Host& own_host)
      : host{own_host}, memory{host}, transport{host.environment(), memory, *this} {
    host.step = [this] { return (computing ? transport.maintain() : transport.progress()) != 0; };
    host.add_wakeups = [this](Wakeups& wakeups) {
      transport.add_wakeups(wakeups);
      if (!computing && transport.has_news()) wakeups.at_once();
    };
  }

  Connection& to(const Node& peer) { return transport.connect(peer.transport.address()); }
  // Adds to `outcomes` when it is called.
  [[nodiscard]] Callback recorder() {
    return {.done = [](void* self, bool ok) { static_cast<Node*>(self)->outcomes.push_back(ok); },
            .done_argument = this};
  }
  // Returns whether there was room.
  bool send(Connection& connection, const sim::Data& data) {
    Operation* const operation = connection.prepare(Operation::Kind::kMessage, data.size());
    if (operation == nullptr) return false;
    copy_bytes(operation->local.data(), data);
    operation->callback = recorder();
    connection.submit(*operation, static_cast<std::uint8_t>(data.size()));
    return true;
  }

  sim::Host& host;
  Memory memory;
  Transport transport;
  bool computing = false;  // Only its keeper runs.
  std::vector<sim::Data> messages;
  std::vector<bool> outcomes;
  std::vector<std::string> failures;

 private:
  void on_message(std::uint8_t id, MutableBytes data) noexcept override {
    EXPECT_EQ(id, static_cast<std::uint8_t>(data.size()));
    messages.emplace_back(data.begin(), data.end());
  }
  void on_failure(Connection& connection) noexcept override {
    failures.push_back(connection.failure());
  }
};

// h1 and h2.
struct Pair {
  explicit Pair(const sim::NetworkOptions& options = {}) : net{options} {}

  // Sends a message each way, and returns whether both arrived and were acknowledged.
  [[nodiscard]] bool exchange(Duration limit = 10s) { return exchange(net, a, b, limit); }
  [[nodiscard]] static bool exchange(sim::Network& net, Node& a, Node& b, Duration limit = 10s) {
    const sim::Data there = sim::pattern(3000, a.outcomes.size());
    const sim::Data back = sim::pattern(5000, b.outcomes.size());
    return a.send(a.to(b), there) && b.send(b.to(a), back) &&
           net.run_until([&] { return a.to(b).idle() && b.to(a).idle(); }, limit) &&
           a.outcomes.back() && b.outcomes.back() && b.messages.back() == there &&
           a.messages.back() == back;
  }

  sim::Network net;
  Node a{net.add_host()};
  Node b{net.add_host()};
};

}  // namespace roceway::endpoint
