#include "endpoint/shared.h"

#include "device/engine/engine.h"

namespace roceway::endpoint {
namespace {

// The token does the guarding. A key with its top bit set would be a privileged one on a NIC.
constexpr Qkey kControlKey{0x526f'6365};

}  // namespace

Shared::Shared(const Environment& environment, Memory& memory)
    : Environment{environment},
      small{memory, 256},
      medium{memory, wire::kMaxMtu + 128},
      large{memory, kLargeSize},
      receives{memory, kLargeSize} {
  address.token = Token{host.random().next()};
  port = host.open_port(identity_of(address.token), counters);
  device = std::make_unique<engine::Engine>(*port.socket, memory.engine_keys(), host, host.random(),
                                            counters);
  control = device->create_ud(kControlKey);
  address.port = device->port();
  address.control_qpn = control->qpn();
  address.host = host.name();
  for (const fabric::Rail& rail : host.rails())
    address.contacts.push_back({rail.address, rail.mtu});
}

void Shared::send_control(const device::Path& path, Qpn qpn, ControlMessage message) noexcept {
  Buffer* const buffer = medium.take();
  if (buffer == nullptr) return;
  message.from = address.token;
  const device::SendRequest request{
      .context = buffer,
      .buffer = buffer->memory.first(message.encode(buffer->memory.data())),
      .lkey = buffer->registration->regions[kEngineRail].lkey};
  if (!control->post_send({path, qpn, kControlKey}, request)) BufferPool::give_back(*buffer);
}

}  // namespace roceway::endpoint
