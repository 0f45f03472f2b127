// UCT's interface: one transport, and the endpoints that a program has made on it.
#pragma once

#include "base/list.h"
#include "endpoint/transport.h"
#include "uct/abi.h"
#include "uct/endpoint.h"
#include "uct/memory_domain.h"

namespace roceway::uct {

class Interface final : public abi::Interface,
                        public Link<Interface>,
                        private endpoint::Transport::Listener {
 public:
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

  [[nodiscard]] ucs_status_t create_endpoint(const uct_ep_params_t& parameters,
                                             uct_ep_h* created) noexcept;
  // The endpoint has requests that wait for room.
  void add_blocked(Endpoint& endpoint) noexcept { blocked_.enlist(endpoint.backlog()); }
  unsigned progress() noexcept;
  [[nodiscard]] ucs_status_t flush() noexcept;
  void fence() noexcept;

 private:
  void on_message(std::uint8_t id, MutableBytes data) noexcept override;
  void on_failure(endpoint::Connection& connection) noexcept override;
  [[gnu::cold]] void report_failures() noexcept;

  MemoryDomain& memory_domain_;
  endpoint::Transport transport_;
  std::size_t max_zero_copy_ =
      std::min(Endpoint::kMaxZeroCopy, transport_.capabilities().max_message);
  List<Endpoint> endpoints_;
  List<Backlog, Blocked> blocked_;
  List<Backlog, Unreported> unreported_;
};

}  // namespace roceway::uct
