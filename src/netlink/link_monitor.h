// The kernel's notices that an interface, an address or a route has changed.
#pragma once

#include <memory>

struct mnl_socket;

namespace roceway::netlink {

class LinkMonitor {
 public:
  struct Changes {
    bool links = false;  // An interface or an address has changed.
    bool routes = false;
  };

  // Where netlink is forbidden, the monitor reports no change.
  LinkMonitor() noexcept;

  // The changes since the last call. Never blocks.
  [[nodiscard]] Changes poll() noexcept;
  // The descriptor that a notice makes readable. Negative where netlink is forbidden.
  [[nodiscard]] int descriptor() const noexcept;

 private:
  struct Close {
    void operator()(mnl_socket* socket) const noexcept;
  };

  std::unique_ptr<mnl_socket, Close> socket_;
};

}  // namespace roceway::netlink
