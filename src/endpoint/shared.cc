#include "endpoint/shared.h"

#include <algorithm>

#include "base/error.h"
#include "device/engine/engine.h"
#include "device/memory/locked_memory.h"
#include "fabric/shortlist.h"

namespace roceway::endpoint {
namespace {

constexpr Duration kAnswerExpected = 5ms;

std::vector<Contact> contacts_of(std::span<const fabric::Rail> rails) {
  std::vector<Contact> contacts;
  for (const std::size_t index : fabric::order_of_publication(rails)) {
    const fabric::Rail& rail = rails[index];
    const auto first = std::ranges::find(rails, rail.interface, &fabric::Rail::interface);
    contacts.push_back({rail.address, rail.mtu, rail.versions,
                        static_cast<std::uint8_t>(first - rails.begin()), rail.speed});
  }
  return contacts;
}

}  // namespace

Shared::Shared(const Environment& environment, Memory& all_memory, Listener& above)
    : Environment{environment}, memory{all_memory}, listener{above} {
  address.token = Token{host.random().next()};
  port = host.open_port(identity_of(address.token), counters);
  engine::Options options{.congestion = settings.congestion_control,
                          .wall_offset = host.wall_offset(),
                          .scatters = true};
  if (settings.early_wrap) options.first_psn = Psn{kFirstNumber};
  open_rail(std::make_unique<engine::Engine>(*port.socket, memory.engine_keys(), host,
                                             host.random(), counters, options));
  try {
    for (const fabric::OpenNic& open : host.nics()) open_rail(open.nic->create_device());
  } catch (const Error& error) {
    throw Error{host.name() + " cannot start its NIC: " + error.what() +
                "; ROCEWAY_NIC=off does without it"};
  }
  // With one slab of each, a send never depends on memory that can still be registered.
  for (BufferPool* const pool : {&buffers.small, &buffers.medium, &buffers.large}) {
    Buffer* const buffer = pool->take();
    if (buffer == nullptr) throw Error{host.name() + ": " + explain_shortage()};
    BufferPool::give_back(*buffer);
  }

  address.port = port.socket->port();
  address.control_qpn = rails[kEngineRail]->datagrams().qpn();
  address.host = host.name();
  address.contacts = contacts_of(host.rails());
  introduction = address.introduction();
}

void Shared::follow_links() {
  link_changes = host.follow_links();
  const std::span<const fabric::Rail> added = host.rails().subspan(address.contacts.size());
  if (added.empty()) return;
  for (const fabric::Rail& rail : added) {
    port.socket->add_address(rail.address);
    log.info(host.name() + " has a new rail, " + rail.interface + " (" + rail.address.text() + ')');
  }
  // Peers know a host by its first contact, so that one stays.
  std::vector<Contact> contacts = contacts_of(host.rails());
  std::ranges::stable_partition(
      contacts, [&](const Contact& contact) { return contact.ip == address.contacts[0].ip; });
  address.contacts = std::move(contacts);
  ++address.revision;
  introduction = address.introduction();
}

void Shared::open_rail(std::unique_ptr<device::Device> device) {
  const device::Capabilities can = device->capabilities();
  RailDevice& rail =
      *rails.emplace_back(std::make_unique<RailDevice>(memory, rails.size(), std::move(device)));
  const auto open_datagrams = [&] {
    try {
      return rail.datagrams().open(rail.device());
    } catch (const Error& error) {
      if (rail.number() == kEngineRail) throw;
      log.warn_job("datagrams", host.name() +
                                    " sends datagrams through the engine, which is slower, " +
                                    "as its NIC refuses them: " + error.what());
      return true;
    }
  };
  if (!rail.stock(can.shared_receives) || (can.datagrams && !open_datagrams())) {
    throw Error{explain_shortage()};
  }
  // An engine counts in the kernel's bytes, and keeps most of its first queue for RC queue pairs if
  // there may be any. A NIC counts in receives.
  const std::size_t of_engine =
      port.socket->capacity() / (settings.endpoints == EndpointUse::kUd ? 2 : 8);
  datagram_rooms.emplace_back(
      rail.number() == kEngineRail ? of_engine : can.datagram_receives * 3 / 4,
      [this, &rail]() -> std::optional<DatagramCredits::Queue> {
        const std::optional<Qpn> qpn = rail.datagrams().add_queue();
        if (!qpn) return std::nullopt;
        return DatagramCredits::Queue{*qpn, engine::usable(*port.socket)};
      });
}

std::string Shared::explain_shortage() const {
  const auto limit = device::raise_locked_memory_limit();
  if (host.nics().empty() || !limit) return "there is no memory for its buffers";
  return "its buffers cannot be pinned: " + device::explain_locked_memory(0);
}

const PeerHost& Shared::intern(const Address& peer, bool introduced) {
  return *hosts.insert({peer.host, peer.contacts, introduced, peer.revision}).first;
}

// A name alone may be that of many containers, and an introduction starts with the same contact as
// the published address.
RemoteHost& Shared::remote_host(const PeerHost& peer) {
  return remote_hosts[peer.name + ' ' + (peer.contacts.empty() ? "" : peer.contacts[0].ip.text())];
}

void Shared::send_control(Instant now, std::size_t rail, device::DatagramTarget target,
                          ControlMessage message) noexcept {
  message.from = address.token;
  const fabric::Rail* const local = host.find_rail(target.path.local);
  if (local != nullptr) target.path.interface = local->interface_towards(target.path.remote.ip);
  if (message.introduces()) message.introduction = introduction;
  if (message.is_probe()) {
    message.version = target.version;
    message.afresh = target.afresh;
    if (local != nullptr && local->nic != 0) {
      message.nic_datagrams = rails[local->nic]->datagrams().qpn();
      message.nic_is_crowded = rails[local->nic]->datagrams().is_crowded(now);
    }
  }
  rails[rail]->datagrams().add(message);
  if (rails[rail]->datagrams().flush(target, true) > 0) ++counters.control_datagrams_sent;
  expect_on(rail, now + (host.nics().empty() ? kAnswerExpected : kExpectedBesideNics));
}

void Shared::defer(Bytes message) noexcept {
  const PooledMessage held = holding.take(message.size());
  copy_bytes(held.bytes().data(), message);
  deferred.push_back(held);
}

}  // namespace roceway::endpoint
