// A transport's own address, and the sending of control messages in its name.
#pragma once

#include <vector>

#include "endpoint/address.h"
#include "endpoint/control.h"
#include "endpoint/local/devices.h"

namespace roceway::endpoint {

class ControlChannel {
 public:
  ControlChannel(const Environment& environment, Devices& devices, Token token);

  [[nodiscard]] const Address& address() const noexcept { return address_; }
  [[nodiscard]] Token token() const noexcept { return address_.token; }
  [[nodiscard]] Bytes introduction() const noexcept { return introduction_; }
  // A number that changes whenever there may be new paths.
  [[nodiscard]] unsigned link_changes() const noexcept { return link_changes_; }

  // Adds the rails that have come up to the address. Peers learn of them from the next
  // introduction.
  void follow_links();
  // Fills in the sender's fields of `message`, and sends it unreliably.
  void send(Instant now, std::size_t device_index, device::DatagramTarget target,
            ControlMessage message) noexcept;

 private:
  const Environment& env_;
  Devices& devices_;
  Address address_;
  std::vector<std::byte> introduction_;
  unsigned link_changes_ = 0;
};

}  // namespace roceway::endpoint
