// A process's place on the network: its device, and a connection to each peer that it talks to.
#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>

#include "base/ring.h"
#include "endpoint/connection.h"
#include "endpoint/shared.h"

namespace roceway::endpoint {

// One thread at a time calls into a transport and its connections.
class Transport {
 public:
  // Its calls come from progress() alone. They may submit operations, but not call progress().
  class Listener {
   public:
    virtual ~Listener() = default;
    // `data` is aligned to 8 bytes, and valid until this returns.
    virtual void on_message(std::uint8_t id, MutableBytes data) noexcept = 0;
    // Once for a connection. Its operations end as failed, before or after this.
    virtual void on_failure(Connection& connection) noexcept = 0;
  };

  // Throws Error.
  Transport(const Environment& environment, Memory& memory, Listener& listener);

  [[nodiscard]] const Address& address() const noexcept { return shared_.address; }
  // What all of its devices can do.
  [[nodiscard]] device::Capabilities capabilities() const noexcept;
  // The one connection to `peer`, which lives as long as the transport. The handshake goes on in
  // the background.
  [[nodiscard]] Connection& connect(const Address& peer);

  // Does what is due, and calls the listener and the operations' callbacks. Returns how much.
  unsigned progress() noexcept;
  // The same without any call back, for a thread from which the layer above cannot take them: it
  // acknowledges, repairs and answers, and queues the rest for the next progress().
  unsigned maintain() noexcept;
  // Whether progress() has something to report that maintain() has queued.
  [[nodiscard]] bool has_news() const noexcept {
    return !deferred_.empty() || !shared_.failed.empty();
  }
  void add_wakeups(Wakeups& wakeups) noexcept;

 private:
  unsigned poll(bool deliver) noexcept;
  unsigned poll_rail(RailDevice& rail, bool deliver) noexcept;
  void dispatch(RailDevice& rail, const device::Completion& completion) noexcept;
  void on_receive(RailDevice& rail, const device::Completion& completion) noexcept;
  void on_control_completion(const device::Completion& completion) noexcept;
  void on_control(const ControlMessage& message, const device::Completion& from) noexcept;
  [[nodiscard]] Connection& connection_to(const Address& peer);

  void run_timers(Instant now) noexcept;

  Shared shared_;
  Listener& listener_;
  std::unordered_map<Token, std::unique_ptr<Connection>> connections_;
  std::array<device::Completion, 16> completions_{};
  Ring<std::pair<RailDevice*, device::Completion>> deferred_;
  Instant now_;  // As last read.
  unsigned polls_ = 0;
  Instant last_tick_;
  Instant next_idle_poll_{};
  bool woken_ = false;  // A descriptor that is not polled every time may be readable.
};

}  // namespace roceway::endpoint
