// A process's place on the network: its devices, and a connection to each peer that it talks to.
#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "endpoint/connection.h"
#include "endpoint/shared.h"

namespace roceway::endpoint {

struct Origin;

// One thread at a time calls into a transport and its connections.
class Transport {
 public:
  using Listener = endpoint::Listener;

  // Throws Error.
  Transport(const Environment& environment, Memory& memory, Listener& listener);

  [[nodiscard]] const Address& address() const noexcept { return shared_.address; }
  // What it can do on all of its devices.
  [[nodiscard]] device::Capabilities capabilities() const noexcept;
  [[nodiscard]] std::size_t max_message() const noexcept { return shared_.buffers.max_message; }
  [[nodiscard]] std::size_t max_copy() const noexcept { return shared_.buffers.max_copy(); }
  // The one connection to `peer`, which lives as long as the transport. Paths are looked for in
  // the background.
  [[nodiscard]] Connection& connect(const Address& peer);

  // Does what is due, and calls the listener and the operations' callbacks. Returns how much.
  unsigned progress() noexcept;
  // The same without any call back, for a thread from which the layer above cannot take them: it
  // acknowledges, repairs and answers, and queues the rest for the next progress().
  unsigned maintain() noexcept;
  // Whether progress() has something to report.
  [[nodiscard]] bool has_news() const noexcept {
    return !shared_.deferred.empty() || !shared_.ending.empty() || !shared_.failed.empty();
  }
  void add_wakeups(Wakeups& wakeups) noexcept;

 private:
  [[gnu::cold]] unsigned report_news() noexcept;
  unsigned poll() noexcept;
  void watch_idle_descriptors() noexcept;
  [[gnu::cold]] void on_descriptor_ready() noexcept;
  unsigned poll_rail(RailDevice& rail) noexcept;
  void on_receive(RailDevice& rail, const device::Completion& completion) noexcept;
  [[gnu::noinline]] void on_scattered(Lane& lane, MutableBytes message,
                                      std::span<const Bytes> pieces) noexcept;
  void on_datagram(MutableBytes bytes, const Origin& origin);
  // Answers the datagrams that have come together, all at once.
  void end_batch() noexcept;
  void on_control(const ControlMessage& message, const Origin& origin);
  [[nodiscard]] Connection* find(Token token, const Origin& origin) noexcept;
  // The same, and a peer that has introduced itself gets a connection if it has none.
  [[nodiscard]] Connection* meet(Token token, Bytes introduction, const Origin& origin);

  unsigned run_timers() noexcept;
  [[gnu::cold]] unsigned drain_devices(unsigned most_polls) noexcept;
  void close_lanes() noexcept;
  void reopen_ports() noexcept;

  Shared shared_;
  std::unordered_map<Token, Connection> connections_;
  std::array<device::Completion, 16> completions_{};
  // Those of messages that are deferred, so that their senders wait.
  std::vector<std::pair<RailDevice*, Buffer*>> withheld_;
  Connection* batch_from_ = nullptr;
  Instant now_;  // As last read.
  unsigned polls_ = 0;
  unsigned polls_while_due_ = 0;
  Instant timers_due_since_ = kNever;
  Instant next_chores_{};
  Instant next_idle_poll_{};
  Wakeups idle_wakeups_;
  bool watched_ = false;  // The port's idle watch has all descriptors that a poll would read.
  bool probed_ = false;
  bool woken_ = false;  // A descriptor that is not polled every time may be readable.
};

}  // namespace roceway::endpoint
