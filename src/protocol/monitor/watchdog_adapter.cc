#include "protocol/monitor/watchdog_adapter.h"

namespace roceway::protocol {

WatchdogAdapter::WatchdogAdapter(Instant now, Worker& worker, JobView& job,
                                 diagnosis::Watchdog::Options options, std::function<void()> bell)
    : worker_{worker}, job_{job}, watchdog_{now, *this, std::move(options)} {
  worker_.monitor().listen(std::move(bell));
}

Instant WatchdogAdapter::run(Instant now) {
  for (const MonitorMessage& message : worker_.monitor().take()) watchdog_.on_note(now, message);
  const Instant due = watchdog_.run(now);
  if (!unsent_.empty()) worker_.monitor().send(std::exchange(unsent_, {}));
  return due;
}

WatchdogAdapter::Contact& WatchdogAdapter::contact(std::uint32_t rank) {
  Contact& contact = contacts_[rank];
  if (contact.peer != nullptr) return contact;
  const std::vector<std::byte> encoded = job_.worker_address_of(rank);
  if (encoded.empty()) return contact;
  const WorkerAddress address = WorkerAddress::decode(encoded);
  contact = {&worker_.add_peer(encoded, job_.shares_host(rank)),
             {address.host, address.process.pid}};
  return contact;
}

void WatchdogAdapter::send(std::uint32_t rank, std::vector<std::byte> message) {
  if (Peer* const peer = contact(rank).peer) unsent_.emplace_back(peer, std::move(message));
}

diagnosis::Process WatchdogAdapter::process_of(std::uint32_t rank) { return contact(rank).process; }

diagnosis::Pulse WatchdogAdapter::pulse() {
  job_.start_observing();
  return worker_.monitor().pulse();
}

diagnosis::RankState WatchdogAdapter::state_since(const diagnosis::Pulse& before) {
  diagnosis::RankState state = worker_.monitor().state_since(before, job_.program());
  job_.complete(state);
  return state;
}

}  // namespace roceway::protocol
