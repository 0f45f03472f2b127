#include "endpoint/shared.h"

#include "base/error.h"
#include "device/engine/engine.h"
#include "device/locked_memory.h"

namespace roceway::endpoint {
namespace {

// The token does the guarding. A key with its top bit set would be a privileged one on a NIC.
constexpr Qkey kControlKey{0x526f'6365};

// A message of several packets holds one while it arrives. When none is left, senders are told to
// try again, so these bound memory and not the number of peers. A NIC's are pinned.
constexpr std::size_t kEngineReceives = 256;
constexpr std::size_t kNicReceives = 128;
constexpr std::size_t kControlReceives = 32;

}  // namespace

Shared::Shared(const Environment& environment, Memory& memory)
    : Environment{environment},
      small{memory, 256},
      medium{memory, wire::kMaxMtu + 128},
      large{memory, kLargestBuffer},
      datagrams{memory, wire::kMaxMtu, 1U << kEngineRail} {
  address.token = Token{host.random().next()};
  port = host.open_port(identity_of(address.token), counters);
  const auto add_rail = [&](std::unique_ptr<device::Device> device, std::size_t receives) {
    if (device->capabilities().own_receives != 0) receives = 0;
    rails.push_back(std::make_unique<RailDevice>(memory, rails.size(), std::move(device)));
    if (!rails.back()->stock(receives)) throw Error{explain_shortage()};
  };
  add_rail(std::make_unique<engine::Engine>(*port.socket, memory.engine_keys(), host, host.random(),
                                            counters, engine::Options{settings.congestion_control}),
           kEngineReceives);
  try {
    for (const fabric::OpenNic& open : host.nics())
      add_rail(open.nic->create_device(), kNicReceives);
  } catch (const Error& error) {
    throw Error{host.name() + " cannot start its NIC: " + error.what() +
                "; ROCEWAY_NIC=off does without it"};
  }
  // With one slab of each, a send never depends on memory that can still be registered.
  for (BufferPool* const pool : {&small, &medium, &large}) {
    Buffer* const buffer = pool->take();
    if (buffer == nullptr) throw Error{host.name() + ": " + explain_shortage()};
    BufferPool::give_back(*buffer);
  }

  control = rails[kEngineRail]->device().create_ud(kControlKey);
  for (std::size_t i = 0; i < kControlReceives; ++i) {
    Buffer* const buffer = datagrams.take();
    if (buffer == nullptr || !control->post_receive(buffer->as_receive(kEngineRail))) {
      throw Error{host.name() + ": " + explain_shortage()};
    }
  }
  address.port = port.socket->port();
  address.control_qpn = control->qpn();
  address.host = host.name();
  for (const fabric::Rail& rail : host.rails()) {
    address.contacts.push_back({rail.address, rail.mtu, rail.versions});
  }
}

std::string Shared::explain_shortage() const {
  const auto limit = device::raise_locked_memory_limit();
  if (host.nics().empty() || !limit) return "there is no memory for its buffers";
  return "its buffers cannot be pinned: " + device::explain_locked_memory(0);
}

void Shared::send_control(const device::Path& path, Qpn qpn, ControlMessage message) noexcept {
  Buffer* const buffer = datagrams.take();
  if (buffer == nullptr) return;
  message.from = address.token;
  const device::SendRequest request{
      .context = buffer,
      .buffer = buffer->memory.first(message.encode(buffer->memory.data())),
      .lkey = buffer->registration->regions[kEngineRail].lkey};
  if (!control->post_send({path, qpn, kControlKey}, request)) BufferPool::give_back(*buffer);
}

}  // namespace roceway::endpoint
