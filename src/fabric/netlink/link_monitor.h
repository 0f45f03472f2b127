// The kernel's notices that an interface, an address or a route has changed.
#pragma once

#include "base/os/descriptor.h"

namespace roceway::fabric {

class LinkMonitor {
 public:
  struct Changes {
    bool links = false;  // Or their addresses.
    bool routes = false;
  };

  // Where netlink is forbidden, it reports no change.
  LinkMonitor() noexcept;

  // Since the last call. It does not wait.
  [[nodiscard]] Changes poll() noexcept;
  // Negative if there is none.
  [[nodiscard]] int descriptor() const noexcept { return socket_.get(); }

 private:
  Descriptor socket_;
};

}  // namespace roceway::fabric
