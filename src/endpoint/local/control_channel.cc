#include "endpoint/local/control_channel.h"

#include <algorithm>

#include "fabric/shortlist.h"

namespace roceway::endpoint {
namespace {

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

ControlChannel::ControlChannel(const Environment& environment, Devices& devices, Token token)
    : env_{environment},
      devices_{devices},
      address_{.token = token,
               .port = devices.socket().port(),
               .control_qpn = devices.datagrams(kEngineIndex).qpn(),
               .contacts = contacts_of(environment.host.rails()),
               .host = environment.host.name()},
      introduction_{address_.introduction()} {}

void ControlChannel::follow_links() {
  fabric::Host& host = env_.host;
  link_changes_ = host.follow_links();
  const std::span<const fabric::Rail> added = host.rails().subspan(address_.contacts.size());
  if (added.empty()) return;
  for (const fabric::Rail& rail : added) {
    devices_.socket().add_address(rail.address);
    env_.log.info(host.name() + " has a new rail, " + rail.interface + " (" + rail.address.text() +
                  ')');
  }
  // Peers know a host by its first contact, so the first contact must stay first.
  std::vector<Contact> contacts = contacts_of(host.rails());
  std::ranges::stable_partition(
      contacts, [&](const Contact& contact) { return contact.ip == address_.contacts[0].ip; });
  address_.contacts = std::move(contacts);
  ++address_.revision;
  introduction_ = address_.introduction();
}

void ControlChannel::send(Instant now, std::size_t device_index, device::DatagramTarget target,
                          ControlMessage message) noexcept {
  message.from = address_.token;
  const fabric::Rail* const local = env_.host.find_rail(target.path.local);
  if (local != nullptr) target.path.interface = local->interface_towards(target.path.remote.ip);
  if (message.introduces()) message.introduction = introduction_;
  if (message.is_ping_or_pong()) {
    message.version = target.version;
    message.afresh = target.afresh;
    if (local != nullptr && local->nic != 0) {
      message.nic_datagrams = devices_.datagrams(local->nic).qpn();
      message.nic_is_crowded = devices_.datagrams(local->nic).is_crowded(now);
    }
  }
  DatagramPort& port = devices_.datagrams(device_index);
  port.add(message);
  if (port.flush(target, true) > 0) ++env_.counters.control_datagrams_sent;
  devices_.expect_answer(device_index, now);
}

}  // namespace roceway::endpoint
