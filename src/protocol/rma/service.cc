#include "protocol/rma/service.h"

#include <mutex>

#include "protocol/rma/window.h"

namespace roceway::protocol::rma {

Service::Service(const endpoint::Environment& environment, Keeper& lock, Ifaces& ifaces,
                 Peers& peers, Outbox& outbox, WaitMeter& wait_meter, TrafficLog* traffic) noexcept
    : lock_{lock},
      host_{environment.host},
      counters_{environment.counters},
      ifaces_{ifaces},
      peers_{peers},
      wait_meter_{wait_meter},
      traffic_{traffic},
      rdma_(ifaces.network(), peers, accesses_, counters_),
      issuer_(peers, outbox, accesses_, rdma_, environment.settings, counters_) {}

Service::~Service() = default;

Window& Service::make_window(Members& members, const WindowOptions& options) {
  const std::lock_guard locked{lock_};
  const WindowId id{++windows_made_};
  ++counters_.windows;
  const Window::Arguments arguments{*this,       lock_,    host_,     counters_, ifaces_, peers_,
                                    wait_meter_, traffic_, activity_, accesses_, rdma_,   issuer_};
  auto window = std::make_unique<Window>(arguments, id, members, options);
  return *windows_.emplace(id, std::move(window)).first->second;
}

void Service::destroy(Window& window) noexcept {
  const std::lock_guard locked{lock_};
  named_.erase(window.name());
  windows_.erase(window.entry().window);
}

void Service::on_named(Window& window) { named_[window.name()] = &window; }

void Service::take_completions(List<LocalCompletion>& finished) noexcept {
  const std::lock_guard locked{lock_};
  accesses_.take_completions(finished);
}

void Service::list_waits(std::vector<diagnosis::Operation>& waits,
                         std::vector<diagnosis::Operation>& locks) const {
  for (const auto& [name, window] : named_) window->epochs().list_waits(peers_, waits, locks);
}

void Service::sweep() noexcept {
  for (const auto& [id, window] : windows_) window->epochs().sweep();
}

Window* Service::find(WindowId id) const noexcept {
  const auto found = windows_.find(id);
  return found != windows_.end() ? found->second.get() : nullptr;
}

bool Service::on_record(Peer& peer, Reader& in) {
  PeerQueues& queues = issuer_.queues_to(peer);
  const auto kind = static_cast<record::Kind>(in.rest().front());
  if (kind == record::Kind::kRmaFragment) return on_fragment(queues, in);
  if (kind == record::Kind::kRmaReply) {
    const auto reply = in.raw<Reply>();
    const Bytes data = in.bytes(reply.size);
    return in.ok() && queues.on_reply(reply, data);
  }
  const auto control = in.raw<WindowControl>();
  const auto named = named_.find(control.name);
  // Nobody waits for an unlock or a recall to arrive, so the window may be gone by then.
  return in.ok() && (named == named_.end() || named->second->on_control(queues, control));
}

void Service::on_datagram(const LocalSocket::Datagram& datagram, const Descriptor& file) noexcept {
  for (const auto& [id, window] : windows_) {
    if (window->on_datagram(datagram, file)) return;
  }
}

bool Service::on_fragment(PeerQueues& queues, Reader& in) {
  const auto fragment = in.raw<Fragment>();
  const Run run{static_cast<std::int64_t>(fragment.address), fragment.length, fragment.count,
                fragment.count > 1 ? in.raw<std::int64_t>() : 0};
  const Operation operation{fragment.op, fragment.element};
  if (!operation.fits(run)) return false;
  const Bytes operand = in.bytes(operation.operand_size(run.size()));
  if (!in.ok()) return false;
  // The origin has checked the range already, against what this rank told it.
  Window* const window = find(fragment.window);
  if (window == nullptr || !window->exposes(operation.footprint(run))) [[unlikely]] {
    peers_.fatal(queues.peer(), "a one-sided access from " + queues.peer().id.host +
                                    " is to memory that is in no window any more; complete "
                                    "all accesses before MPI_Win_detach or MPI_Win_free");
    return false;
  }
  const AccumulateGuard guard = window->guard_own_memory();
  queues.apply(operation, run, operand, fragment.answer);
  return true;
}

}  // namespace roceway::protocol::rma
