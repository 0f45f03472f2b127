// UCT's interface: one transport, and the endpoints that a program has made on it.
#pragma once

#include <optional>

#include "base/containers/list.h"
#include "endpoint/transport.h"
#include "uct/abi.h"
#include "uct/endpoint.h"
#include "uct/event_descriptor.h"
#include "uct/memory_domain.h"

namespace roceway::uct {

class Interface final : public abi::Interface,
                        public Link<Interface>,
                        private endpoint::Transport::Listener {
 public:
  // Holds the domain's lock for a call on the interface or on one of its endpoints.
  class Guard {
   public:
    explicit Guard(Interface& interface, bool to_poll = false) noexcept
        : guard_{interface.memory_domain_, to_poll} {
      if (interface.memory_domain_.keeper() != nullptr) guarded = &interface;
    }

   private:
    MemoryDomain::Guard guard_;
  };

  // Releases the domain's lock around a call back into a stock program. The callback may take a
  // lock of UCP's or of the program's, whose holder is calling another interface or registering
  // memory.
  class Unlocked {
   public:
    explicit Unlocked(Interface& interface) noexcept
        : interface_{interface}, keeper_{interface.memory_domain_.keeper()} {
      if (keeper_ == nullptr) return;
      ++interface_.open_callbacks_;
      keeper_->unlock();
    }
    // For a stock program's callback that is not told its interface.
    Unlocked() noexcept : Unlocked{*guarded} {}
    Unlocked(const Unlocked&) = delete;
    Unlocked& operator=(const Unlocked&) = delete;
    ~Unlocked() {
      if (keeper_ == nullptr) return;
      keeper_->lock();
      --interface_.open_callbacks_;
      guarded = &interface_;
    }

   private:
    Interface& interface_;
    Keeper* keeper_;
  };

  // Sets the calls that take an interface or an endpoint.
  static void fill_in(abi::Calls& calls) noexcept;

  // Throws Error.
  Interface(MemoryDomain& memory_domain, uct_worker_h uct_worker,
            const uct_iface_params_t& parameters);
  ~Interface() override;

  [[nodiscard]] static Interface& from(uct_iface_h handle) noexcept {
    return static_cast<Interface&>(*reinterpret_cast<abi::Interface*>(handle));
  }
  [[nodiscard]] MemoryDomain& memory_domain() const noexcept { return memory_domain_; }
  [[nodiscard]] endpoint::Transport& transport() noexcept { return transport_; }
  [[nodiscard]] std::size_t max_zero_copy() const noexcept { return max_zero_copy_; }
  // Whether a callback into the program is running. The transport is then in the middle of a call,
  // and must not be polled.
  [[nodiscard]] bool is_calling_back() const noexcept { return open_callbacks_ != 0; }

  [[nodiscard]] ucs_status_t create_endpoint(const uct_ep_params_t& parameters,
                                             uct_ep_h* created) noexcept;
  void set_scattered_handler(std::uint8_t id, ScatteredHandler handler) noexcept {
    scattered_id_ = id;
    scattered_handler_ = handler;
  }
  // Notes that the endpoint has requests that wait for room.
  void add_blocked(Endpoint& endpoint) noexcept { blocked_.enlist(endpoint.backlog()); }
  // Notes that the endpoint has cancelled operations, whose completions are yet to be called.
  void add_cancelled(Endpoint& endpoint) noexcept { cancelled_.enlist(endpoint.backlog()); }
  unsigned progress() noexcept;
  // The keeper's progress(), with the lock held. Returns whether there was anything to do.
  bool maintain() noexcept;
  [[nodiscard]] ucs_status_t get_event_descriptor(int* descriptor) noexcept;
  // Arms the descriptor for all kinds of event, since a packet does not show which kind it brings
  // until it is read.
  [[nodiscard]] ucs_status_t arm() noexcept;
  [[nodiscard]] ucs_status_t flush() noexcept;
  void fence() noexcept;

 private:
  void on_message(std::uint8_t id, MutableBytes data) noexcept override;
  void on_scattered(std::uint8_t id, MutableBytes data, Scattered& pieces) noexcept override;
  void on_failure(endpoint::Connection& connection) noexcept override;
  [[gnu::cold]] unsigned report_failures() noexcept;
  [[gnu::cold]] unsigned report_cancellations() noexcept;
  // Whether progress() would get somewhere with no further packet.
  [[nodiscard]] bool has_news() noexcept;

  // The interface of this thread's latest Guard.
  static inline thread_local Interface* guarded = nullptr;

  MemoryDomain& memory_domain_;
  unsigned open_callbacks_ = 0;  // Guarded by the domain's lock.
  std::uint8_t scattered_id_ = 0;
  ScatteredHandler scattered_handler_ = nullptr;
  endpoint::Transport transport_;
  std::size_t max_zero_copy_ =
      std::min(Endpoint::kMaxZeroCopy, transport_.capabilities().max_message);
  List<Endpoint> endpoints_;
  List<Backlog, Blocked> blocked_;
  List<Backlog, Unreported> unreported_;
  List<Backlog, Cancelled> cancelled_;
  std::optional<EventDescriptor> events_;
  Wakeups wakeups_;  // Kept so that arm() does not allocate each time.

  // Whether the keeper has done work since the last progress(). That work may
  // have ended a flush that the program polls.
  bool keeper_acted_ = false;
};

}  // namespace roceway::uct
