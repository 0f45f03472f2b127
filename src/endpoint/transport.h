// A process's place on the network: its devices, and a connection to each peer that it talks to.
#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "base/timer_table.h"
#include "endpoint/connection.h"
#include "endpoint/local/datagram_router.h"
#include "endpoint/local/parts.h"

namespace roceway::endpoint {

// One thread at a time calls into a transport and its connections.
class Transport {
 public:
  using Listener = endpoint::Listener;

  // Throws Error.
  Transport(const Environment& environment, Memory& memory, Listener& listener);

  [[nodiscard]] const Address& address() const noexcept { return control_.address(); }
  // What the transport can do on all of its devices.
  [[nodiscard]] device::Capabilities capabilities() const noexcept;
  [[nodiscard]] std::size_t max_message() const noexcept { return send_buffers_.max_message; }
  [[nodiscard]] std::size_t max_copy() const noexcept { return send_buffers_.max_copy(); }
  // The one connection to `peer`, which lives as long as the transport. Paths are looked for in
  // the background.
  [[nodiscard]] Connection& connect(const Address& peer);

  // Does what is due, and calls the listener and the operations' callbacks. Returns the number of
  // events.
  unsigned progress() noexcept;
  // Like progress() without any call back, for a thread from which the layer above cannot take
  // them: maintain() acknowledges, repairs and answers, and queues the rest for the next
  // progress().
  unsigned maintain() noexcept;
  // Whether progress() has deferred calls to make.
  [[nodiscard]] bool has_news() const noexcept { return upcalls_.has_deferred(); }
  void add_wakeups(Wakeups& wakeups) noexcept;

 private:
  enum class Timer : std::uint8_t {
    kHousekeeping,  // Reopens broken UD queue pairs, follows links, and trims registration caches.
    kIdlePoll,      // Reads an engine that expects no traffic, for newcomers.
    kCount,
  };

  unsigned poll() noexcept;
  void watch_idle_descriptors() noexcept;
  [[gnu::cold]] void on_descriptor_ready() noexcept;
  unsigned poll_device(LocalDevice& local) noexcept;
  void on_receive(LocalDevice& local, const device::Completion& completion) noexcept;
  [[gnu::noinline]] void on_scattered(Lane& lane, MutableBytes message,
                                      std::span<const Bytes> pieces) noexcept;

  unsigned run_timers() noexcept;
  [[gnu::cold]] unsigned drain_devices(unsigned most_polls) noexcept;
  void drain_lanes() noexcept;
  void reopen_ports() noexcept;

  const Environment env_;
  const Token token_;
  HostDirectory hosts_;
  PathReporter path_reporter_;
  // The pools outlive the devices, which may still hold their buffers.
  SendBuffers send_buffers_;
  ReassemblyPool reassembly_pool_;
  Pool<Operation> operations_;
  std::vector<device::SendRequest> request_chain_;
  Devices devices_;
  ControlChannel control_;
  Upcalls upcalls_;
  TimerQueue timer_queue_;
  ScanBudget scan_budget_;
  ProbeQueue probe_queue_;
  RcResources rc_resources_;
  const TransportParts parts_;
  DatagramRouter router_;  // Comes last, as its connections use all the other members.

  std::array<device::Completion, 16> completions_{};
  Instant now_;  // The last reading of the clock.
  TimerTable<Timer> timers_;
  unsigned polls_ = 0;
  unsigned polls_while_due_ = 0;
  Instant timers_due_since_ = kNever;
  Wakeups idle_wakeups_;
  bool watched_ = false;  // The idle watch has all descriptors that a poll would read.
  bool woken_ = false;    // A descriptor that is not polled every time may be readable.
};

}  // namespace roceway::endpoint
