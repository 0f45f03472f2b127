#include "protocol/rma/service.h"

#include <mutex>

#include "protocol/rma/window.h"

namespace roceway::protocol::rma {

Service::Service(Keeper& worker_lock, Ledger& worker_ledger, Outbox& outbox) noexcept
    : lock{worker_lock}, ledger{worker_ledger}, outbox_{outbox} {}

Service::~Service() = default;

Window& Service::make_window(Members& members, const WindowOptions& options) {
  const std::lock_guard hold{lock};
  const WindowId id{++windows_made_};
  ++ledger.counters.windows;
  auto window = std::make_unique<Window>(*this, id, members, options);
  return *windows_.emplace(id, std::move(window)).first->second;
}

void Service::destroy(Window& window) noexcept {
  const std::lock_guard hold{lock};
  named_.erase(window.name());
  windows_.erase(window.entry().window);
}

void Service::on_named(Window& window) { named_[window.name()] = &window; }

void Service::take_tickets(List<Ticket>& finished) noexcept {
  const std::lock_guard hold{lock};
  finished.append(accesses.tickets);
}

Circuit& Service::circuit_to(Peer& peer) {
  if (peer.circuit == nullptr) [[unlikely]] {
    circuits_.push_back(std::make_unique<Circuit>(peer, ledger, outbox_, accesses, blocks_));
    peer.circuit = circuits_.back().get();
    static_cast<void>(ledger.peers.connect(peer));
  }
  return *peer.circuit;
}

void Service::list_waits(std::vector<diagnosis::Operation>& waits,
                         std::vector<diagnosis::Operation>& locks) const {
  for (const auto& [name, window] : named_) window->epochs().list_waits(waits, locks);
}

void Service::sweep() noexcept {
  for (const auto& [id, window] : windows_) window->epochs().watch_lock_holders();
}

Window* Service::find(WindowId id) const noexcept {
  const auto found = windows_.find(id);
  return found != windows_.end() ? found->second.get() : nullptr;
}

bool Service::on_record(Peer& peer, Reader& in) {
  Circuit& circuit = circuit_to(peer);
  const auto kind = static_cast<record::Kind>(in.rest().front());
  if (kind == record::Kind::kStep) return on_step(circuit, in);
  if (kind == record::Kind::kReply) {
    const auto reply = in.raw<Reply>();
    const Bytes data = in.bytes(reply.size);
    return in.ok() && circuit.on_reply(reply, data);
  }
  const auto signal = in.raw<Signal>();
  const auto named = named_.find(signal.name);
  // Nobody waits for an unlock or a recall to arrive, so the window may be gone by then.
  return in.ok() && (named == named_.end() || named->second->on_signal(circuit, signal));
}

void Service::on_note(const LocalSocket::Note& note, const Descriptor& file) noexcept {
  for (const auto& [id, window] : windows_) {
    if (window->on_note(note, file)) return;
  }
}

bool Service::on_step(Circuit& circuit, Reader& in) {
  const auto step = in.raw<Step>();
  const Run run{static_cast<std::int64_t>(step.address), step.length, step.count,
                step.count > 1 ? in.raw<std::int64_t>() : 0};
  const Operation operation{step.op, step.element};
  if (!operation.fits(run)) return false;
  const Bytes operand = in.bytes(operation.operand_size(run.size()));
  if (!in.ok()) return false;
  // The origin has checked this already, against what we told it.
  Window* const window = find(step.window);
  if (window == nullptr || !window->exposes(operation.footprint(run))) [[unlikely]] {
    ledger.peers.fatal(circuit.peer(), "a one-sided access from " + circuit.peer().card.host +
                                           " is to memory that is in no window any more; complete "
                                           "all accesses before MPI_Win_detach or MPI_Win_free");
    return false;
  }
  const AccumulateGuard guard = window->guard_own_memory();
  circuit.apply(operation, run, operand, step.answer);
  return true;
}

}  // namespace roceway::protocol::rma
