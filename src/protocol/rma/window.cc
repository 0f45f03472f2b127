#include "protocol/rma/window.h"

#include <algorithm>
#include <functional>
#include <mutex>

#include "base/random.h"

namespace roceway::protocol::rma {
namespace {

constexpr std::size_t kLargestHeld = 4096;  // What one packet can hold.

// `neighbour` is null unless other ranks can reach the target's memory.
void perform(Order& order, Roster& roster, const Neighbour* neighbour) noexcept {
  const bool fetches = order.result.size() != 0;
  if (Layout& own = fetches ? order.result : order.operand; !order.atomic && own.contiguous()) {
    const MutableBytes buffer{memory_at(own.address()), own.size()};
    return fetches ? order.target.gather(buffer) : order.target.scatter(buffer);
  }
  const Operation operation{order.op, order.element};
  std::array<std::byte, 4096> buffer;  // NOLINT(*-member-init)
  const bool in_place = order.operand.contiguous() && order.operand.size() > buffer.size();
  while (order.target.size() != 0) {
    const Run run =
        operation.take(order.target, in_place ? AccumulateGuard::kMostBytes : buffer.size());
    MutableBytes operand{buffer.data(), operation.operand_size(run.size())};
    if (in_place) {
      operand = {memory_at(order.operand.take(operand.size()).block(0)), operand.size()};
    } else {
      order.operand.gather(operand);
    }
    const AccumulateGuard guard{
        roster, order.atomic && neighbour != nullptr ? &neighbour->state() : nullptr};
    operation.apply(run, operand, [&](Bytes before) {
      if (fetches) order.result.scatter(before);
    });
  }
}

}  // namespace

Window::Window(Service& service, WindowId id, Members& members, const WindowOptions& options)
    : dynamic_{options.flavor == Flavor::kDynamic},
      threads_{options.threads},
      direct_accesses_{service.ledger.counters.rma_direct},
      roster_{service, members, options.rank, options.ranks} {
  const WorkerAddress& card = service.ledger.peers.own_card();
  roster_.name = {job_of(card.name), rank_of(card.name), id};
  Entry& entry = roster_.own_entry;
  entry.window = id;
  entry.unit = options.unit;
  MutableBytes memory{options.memory, options.size};
  if (options.flavor == Flavor::kAllocated) {
    const bool shared = options.ranks > 1 && card.shares_memory();
    own_ = &roster_.neighbours[options.rank];
    if (!own_->segment.allocate(sizeof(SharedState) + options.size,
                                shared ? service.ledger.host.random().next() : 0)) {
      entry.unit = 0;
    }
    memory = own_->mapped() && options.size != 0 ? own_->memory() : MutableBytes{};
  }
  if (!dynamic_) entry.region = exposure_.attach(memory);
  if (own_ != nullptr) own_->entry = entry;
}

void Window::join(WindowName name) {
  const std::lock_guard hold{roster_.service.lock};
  roster_.name = name;
  roster_.service.on_named(*this);
}

Allocation Window::allocation() const noexcept {
  const WorkerAddress& card = roster_.service.ledger.peers.own_card();
  return {entry(), static_cast<std::uint32_t>(std::hash<std::string>{}(card.host)),
          card.socket.network, own_->segment.name()};
}

Status Window::share(std::span<const Allocation> all) {
  if (std::ranges::any_of(all, [](const Allocation& one) { return one.entry.unit == 0; })) {
    return Status::kNoMemory;
  }
  const std::lock_guard hold{roster_.service.lock};
  const Allocation& own = all[roster_.rank];
  for (int rank = 0; rank < roster_.size; ++rank) {
    const Allocation& other = all[rank];
    if (rank == roster_.rank || other.segment.token == 0) continue;
    // A container may have a host name of its own. As for messages, the launcher then has the say.
    const bool shares_network = own.network != 0 && other.network == own.network;
    if (other.host == own.host ||
        (shares_network && roster_.meet(rank).backlog.circuit.peer().same_host)) {
      map_neighbour(rank, other);
    }
  }
  while (!asked_.empty()) {
    const auto [token, rank] = *asked_.begin();
    roster_.wait(roster_.meet(rank), [this, key = token] { return !asked_.contains(key); });
  }
  for (Member* const member : roster_.known()) roster_.link(*member);

  const auto all_neighbours = [this](const auto& holds) {
    return std::ranges::count_if(roster_.neighbours, [&](const auto& one) {
             return one.second.mapped() && holds(one.second.state());
           }) == roster_.size;
  };
  own_->state().maps_all = all_neighbours([](const SharedState& /*state*/) { return true; });
  roster_.barrier();
  roster_.all_mapped =
      all_neighbours([](const SharedState& state) { return state.maps_all.load(); });
  if (roster_.all_mapped && !threads_) roster_.allow_unlocked_calls();
  has_neighbours_ = roster_.neighbours.size() > 1 && roster_.service.ledger.traffic == nullptr;
  own_->segment.withdraw_name();
  return Status::kOk;
}

// Where /proc does not lead to its memory, its rank is asked for the file.
void Window::map_neighbour(int rank, const Allocation& allocation) {
  Neighbour& neighbour = roster_.neighbours[rank];
  neighbour.entry = allocation.entry;
  if (!Segment::has_mappings_to_spare()) return;
  neighbour.segment.attach(allocation.segment, sizeof(SharedState) + allocation.entry.region.size);
  if (neighbour.mapped()) {
    neighbour.process = allocation.segment.process;
    return;
  }
  const Peer& peer = roster_.meet(rank).backlog.circuit.peer();
  if (!peer.channel.local || peer.failed()) return;
  Ifaces& ifaces = roster_.service.ledger.ifaces;
  const LocalAddress& to = ifaces.socket_of(peer.card.name);
  if (ifaces.socket().address().reaches(to) &&
      ifaces.socket().post(to, {LocalSocket::Kind::kAskSegment, allocation.segment.token})) {
    asked_.emplace(allocation.segment.token, rank);
  }
}

bool Window::on_note(const LocalSocket::Note& note, const Descriptor& file) noexcept {
  if (note.kind == LocalSocket::Kind::kAskSegment) {
    if (own_ == nullptr || own_->segment.name().token != note.token) return false;
    LocalSocket& socket = roster_.service.ledger.ifaces.socket();
    const LocalSocket::Note answer{LocalSocket::Kind::kSegment, note.token};
    if (!socket.post(note.sender, answer, own_->segment.file().get())) {
      socket.post(note.sender, answer);
    }
    return true;
  }
  const auto asked = asked_.extract(note.token);
  if (asked.empty()) return false;
  Neighbour& neighbour = roster_.neighbours[asked.mapped()];
  neighbour.segment.attach(file, sizeof(SharedState) + neighbour.entry.region.size);
  return true;
}

Status Window::access(int rank, std::int64_t displacement, Order&& order, Ticket* ticket) {
  Service& service = roster_.service;
  const std::lock_guard hold{service.lock};
  roster_.pace();
  Member& target = roster_.meet(rank);
  if (!epochs_.admit(target)) return Status::kWrongEpoch;
  const Region* holder = nullptr;
  if (order.target.size() != 0 && !place(target, displacement, order.target, holder)) {
    return Status::kOutOfRange;
  }
  epochs_.on_access();
  if (TrafficLog* const traffic = service.ledger.traffic) {
    using Kind = TrafficLog::Kind;
    const Kind kind = order.atomic            ? Kind::kAccumulate
                      : order.op == Op::kNone ? Kind::kGet
                                              : Kind::kPut;
    traffic->on_output(kind, target.backlog.circuit.peer(), {}, order.target.size());
  }
  if (order.target.size() != 0) {
    if (!perform_directly(target, order)) {
      issue(target, holder, std::move(order), ticket);
      return Status::kOk;
    }
    order.end_staging();
    ++direct_accesses_;
  }
  if (ticket != nullptr) service.accesses.tickets.push_back(*ticket);
  return Status::kOk;
}

void Window::fetch_entry(Member& target) {
  if (target.rank == roster_.rank) {
    target.entry = entry();
  } else if (const auto found = roster_.neighbours.find(target.rank);
             found != roster_.neighbours.end()) {
    target.entry = found->second.entry;
  } else {
    roster_.send(target, {.what = Signal::What::kAskEntry});
    roster_.wait(target, [&] { return target.entry.known(); });
  }
}

bool Window::place(Member& target, std::int64_t displacement, Layout& layout,
                   const Region*& holder) {
  if (dynamic_) {  // The answer that names a region brings the entry too.
    layout.shift(static_cast<std::uint64_t>(displacement));
    return exposure_.locate(target, layout, holder);
  }
  if (!target.entry.known()) [[unlikely]] {
    fetch_entry(target);
  }
  const Entry& entry = target.entry;
  const Wide start = entry.region.start.address + Wide{displacement} * entry.unit;
  const Bounds bounds = layout.bounds();
  layout.shift(static_cast<std::uint64_t>(start));
  holder = &entry.region;
  return holder->holds({start + bounds.low, start + bounds.high});
}

// In a window that is not allocated, the worker's lock alone makes an accumulate to this rank
// atomic with those that arrive.
bool Window::perform_directly(const Member& target, Order& order) noexcept {
  if (const Neighbour* const neighbour = target.neighbour) {
    order.target.shift(address_of(neighbour->memory().data()) -
                       neighbour->entry.region.start.address);
  } else if (target.rank != roster_.rank) {
    return false;
  }
  perform(order, roster_, target.neighbour);
  return true;
}

// A small access goes at once if nothing is open towards its target. Behind others it is held,
// until the message is full or somebody polls.
void Window::issue(Member& target, const Region* holder, Order&& order, Ticket* ticket) {
  Service& service = roster_.service;
  Circuit& circuit = target.backlog.circuit;
  const bool held = target.backlog.count != 0 && order.target.size() <= kLargestHeld &&
                    service.ledger.settings.batching && !circuit.peer().channel.local;
  Access& access = service.accesses.open(std::move(order), target.backlog, ticket);
  access.window = target.entry.window;
  if (!service.ledger.peers.connect(circuit.peer())) [[unlikely]] {
    return;
  }
  service.ledger.peers.await(circuit.peer());
  if (held) {
    ++service.ledger.counters.rma_batched;
  } else if (holder != nullptr && service.rdma.start(access, *holder)) {
    return;
  }
  circuit.add(access);
  if (!held || circuit.full()) circuit.flush();
}

Status Window::attach(MutableBytes memory) {
  const std::lock_guard hold{roster_.service.lock};
  if (exposure_.overlaps(memory)) return Status::kOverlap;
  exposure_.attach(memory);
  return Status::kOk;
}

Status Window::detach(const void* memory) {
  const std::lock_guard hold{roster_.service.lock};
  return exposure_.detach(address_of(memory)) ? Status::kOk : Status::kOutOfRange;
}

bool Window::on_signal(Circuit& circuit, const Signal& signal) {
  if (signal.rank < 0 || signal.rank >= roster_.size) return false;
  Member& from = roster_.meet(signal.rank, circuit);
  if (!from.entry.known())
    from.entry = {signal.window, signal.unit, dynamic_ ? Region{} : signal.region};
  if (signal.what < Signal::What::kAskEntry) return epochs_.on_signal(from, signal);
  if (signal.what >= Signal::What::kAskRegion) return exposure_.on_signal(from, signal);
  if (signal.what == Signal::What::kAskEntry) roster_.post(from, {.what = Signal::What::kEntry});
  return true;
}

}  // namespace roceway::protocol::rma
