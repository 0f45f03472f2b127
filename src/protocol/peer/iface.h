// One UCT interface with its memory domain.
#pragma once

#include <uct/api/uct.h>

#include <memory>
#include <string>

#include "base/owned.h"
#include "protocol/peer/worker_address.h"

namespace roceway::protocol {

using OwnedDomain = Owned<uct_md_h, uct_md_close>;
using OwnedEndpoint = Owned<uct_ep_h, uct_ep_destroy>;

// What an interface calls back.
struct IfaceHandlers {
  uct_am_callback_t on_message = nullptr;  // Null for an interface that carries no messages.
  uct_error_handler_t on_error = nullptr;
  void* argument = nullptr;
};

class Iface {
 public:
  // Opens one of UCX's own transports, whose component has the same name. Returns null if the
  // transport is not available.
  [[nodiscard]] static std::unique_ptr<Iface> open_stock(uct_worker_h worker, const char* transport,
                                                         const IfaceHandlers& handlers);

  Iface(uct_component_h component, OwnedDomain domain) noexcept
      : component_{component}, domain_{std::move(domain)} {}
  [[nodiscard]] bool open(uct_worker_h worker, const char* transport,
                          const IfaceHandlers& handlers);

  [[nodiscard]] uct_component_h component() const noexcept { return component_; }
  [[nodiscard]] uct_md_h domain() const noexcept { return domain_.get(); }
  [[nodiscard]] uct_iface_h interface() const noexcept { return interface_.get(); }
  [[nodiscard]] const uct_iface_attr_t& attributes() const noexcept { return attributes_; }
  [[nodiscard]] const IfaceAddress& address() const noexcept { return address_; }

  [[nodiscard]] bool reaches(const IfaceAddress& peer) const noexcept;
  // Returns null if the endpoint cannot be made.
  [[nodiscard]] OwnedEndpoint connect(const IfaceAddress& peer) const noexcept;

 private:
  uct_component_h component_;
  OwnedDomain domain_;
  Owned<uct_iface_h, uct_iface_close> interface_;
  uct_iface_attr_t attributes_{};
  IfaceAddress address_;
};

}  // namespace roceway::protocol
