// Registers the payloads of requests with the network, so that it can move them without a copy.
#pragma once

#include "fabric/host.h"
#include "protocol/peer/iface.h"
#include "protocol/request.h"

namespace roceway::protocol {

class Registrar {
 public:
  Registrar(const Iface& network, const fabric::Host& host) noexcept
      : network_{network}, host_{host} {}

  // Registers the first `size` bytes of the payload. Returns false if that cannot be done.
  [[nodiscard]] bool register_payload(Request& request, std::size_t size,
                                      unsigned access) const noexcept;
  void deregister_payload(Request& request) const noexcept;
  // Whether every NIC's cache would keep a registration of `payload`. A cache keeps that of a
  // `recurring` buffer, and any that it has already.
  [[nodiscard]] bool stays_registered(const Payload& payload, bool recurring) const noexcept;
  // Where a peer can read the payload. The key is zeros unless the payload is registered.
  [[nodiscard]] RemoteBuffer remote_buffer_of(const Send& send) const noexcept;

 private:
  const Iface& network_;
  const fabric::Host& host_;
};

}  // namespace roceway::protocol
