#include "protocol/rma/window.h"

#include <algorithm>
#include <functional>
#include <mutex>

#include "base/random.h"

namespace roceway::protocol::rma {
namespace {

constexpr std::size_t kLargestBatched = 4096;  // What one packet can hold.

// `neighbour` is null unless other ranks can reach the target's memory.
void perform(Order& params, Group& group, const Neighbour* neighbour) noexcept {
  const bool fetches = params.result.size() != 0;
  if (Layout& own = fetches ? params.result : params.operand; !params.atomic && own.contiguous()) {
    const MutableBytes buffer{memory_at(own.address()), own.size()};
    return fetches ? params.target.gather(buffer) : params.target.scatter(buffer);
  }
  const Operation operation{params.op, params.element};
  std::array<std::byte, 4096> buffer;  // NOLINT(*-member-init)
  const bool in_place = params.operand.contiguous() && params.operand.size() > buffer.size();
  while (params.target.size() != 0) {
    const Run run =
        operation.take(params.target, in_place ? AccumulateGuard::kMostBytes : buffer.size());
    MutableBytes operand{buffer.data(), operation.operand_size(run.size())};
    if (in_place) {
      operand = {memory_at(params.operand.take(operand.size()).block(0)), operand.size()};
    } else {
      params.operand.gather(operand);
    }
    const AccumulateGuard guard{
        group, params.atomic && neighbour != nullptr ? &neighbour->state() : nullptr};
    operation.apply(run, operand, [&](Bytes before) {
      if (fetches) params.result.scatter(before);
    });
  }
}

}  // namespace

Window::Window(Service& service, WindowId id, Members& members, const WindowOptions& options)
    : dynamic_{options.flavor == Flavor::kDynamic},
      threads_{options.threads},
      direct_accesses_{service.ledger.counters.rma_direct},
      group_{service, members, options.rank, options.ranks} {
  const WorkerAddress& address = service.ledger.peers.own_address();
  group_.name = {job_of(address.name), rank_of(address.name), id};
  Entry& entry = group_.own_entry;
  entry.window = id;
  entry.unit = options.unit;
  MutableBytes memory{options.memory, options.size};
  if (options.flavor == Flavor::kAllocated) {
    const bool shared = options.ranks > 1 && address.shares_memory();
    own_ = &group_.neighbours[options.rank];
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
  const std::lock_guard locked{group_.service.lock};
  group_.name = name;
  group_.service.on_named(*this);
}

Allocation Window::allocation() const noexcept {
  const WorkerAddress& address = group_.service.ledger.peers.own_address();
  return {entry(), static_cast<std::uint32_t>(std::hash<std::string>{}(address.host)),
          address.socket.network, own_->segment.name()};
}

Status Window::share(std::span<const Allocation> all) {
  if (std::ranges::any_of(all, [](const Allocation& one) { return one.entry.unit == 0; })) {
    return Status::kNoMemory;
  }
  const std::lock_guard locked{group_.service.lock};
  const Allocation& own = all[group_.rank];
  for (int rank = 0; rank < group_.size; ++rank) {
    const Allocation& other = all[rank];
    if (rank == group_.rank || other.segment.token == 0) continue;
    // A container may have a host name of its own. As for messages, the launcher then has the say.
    const bool shares_network = own.network != 0 && other.network == own.network;
    if (other.host == own.host ||
        (shares_network && group_.meet(rank).backlog.queues.peer().same_host)) {
      map_neighbour(rank, other);
    }
  }
  while (!asked_.empty()) {
    const auto [token, rank] = *asked_.begin();
    group_.wait(group_.meet(rank), [this, key = token] { return !asked_.contains(key); });
  }
  for (Member* const member : group_.known()) group_.link(*member);

  const auto all_neighbours = [this](const auto& holds) {
    return std::ranges::count_if(group_.neighbours, [&](const auto& one) {
             return one.second.mapped() && holds(one.second.state());
           }) == group_.size;
  };
  own_->state().maps_all = all_neighbours([](const SharedState& /*state*/) { return true; });
  group_.barrier();
  group_.all_mapped =
      all_neighbours([](const SharedState& state) { return state.maps_all.load(); });
  if (group_.all_mapped && !threads_) group_.allow_unlocked_calls();
  has_neighbours_ = group_.neighbours.size() > 1 && group_.service.ledger.traffic == nullptr;
  own_->segment.withdraw_name();
  return Status::kOk;
}

// Where /proc does not lead to its memory, its rank is asked for the file.
void Window::map_neighbour(int rank, const Allocation& allocation) {
  Neighbour& neighbour = group_.neighbours[rank];
  neighbour.entry = allocation.entry;
  if (!Segment::has_mappings_to_spare()) return;
  neighbour.segment.attach(allocation.segment, sizeof(SharedState) + allocation.entry.region.size);
  if (neighbour.mapped()) {
    neighbour.process = allocation.segment.process;
    return;
  }
  const Peer& peer = group_.meet(rank).backlog.queues.peer();
  if (!peer.endpoints.local || peer.failed()) return;
  Ifaces& ifaces = group_.service.ledger.ifaces;
  const LocalAddress& to = ifaces.socket_of(peer.card.name);
  if (ifaces.socket().address().reaches(to) &&
      ifaces.socket().post(to, {LocalSocket::Kind::kAskSegment, allocation.segment.token})) {
    asked_.emplace(allocation.segment.token, rank);
  }
}

bool Window::on_datagram(const LocalSocket::Datagram& datagram, const Descriptor& file) noexcept {
  if (datagram.kind == LocalSocket::Kind::kAskSegment) {
    if (own_ == nullptr || own_->segment.name().token != datagram.token) return false;
    LocalSocket& socket = group_.service.ledger.ifaces.socket();
    const LocalSocket::Datagram answer{LocalSocket::Kind::kSegment, datagram.token};
    if (!socket.post(datagram.sender, answer, own_->segment.file().get())) {
      socket.post(datagram.sender, answer);
    }
    return true;
  }
  const auto asked = asked_.extract(datagram.token);
  if (asked.empty()) return false;
  Neighbour& neighbour = group_.neighbours[asked.mapped()];
  neighbour.segment.attach(file, sizeof(SharedState) + neighbour.entry.region.size);
  return true;
}

Status Window::access(int rank, std::int64_t displacement, Order&& params, Ticket* completion) {
  Service& service = group_.service;
  const std::lock_guard locked{service.lock};
  group_.pace();
  Member& target = group_.meet(rank);
  if (!epochs_.admit(target)) return Status::kWrongEpoch;
  const Region* region = nullptr;
  if (params.target.size() != 0 && !place(target, displacement, params.target, region)) {
    return Status::kOutOfRange;
  }
  epochs_.on_access();
  if (TrafficLog* const traffic = service.ledger.traffic) {
    using Kind = TrafficLog::Kind;
    const Kind kind = params.atomic            ? Kind::kAccumulate
                      : params.op == Op::kNone ? Kind::kGet
                                               : Kind::kPut;
    traffic->on_output(kind, target.backlog.queues.peer(), {}, params.target.size());
  }
  if (params.target.size() != 0) {
    if (!perform_directly(target, params)) {
      issue(target, region, std::move(params), completion);
      return Status::kOk;
    }
    params.end_staging();
    ++direct_accesses_;
  }
  if (completion != nullptr) service.accesses.completions.push_back(*completion);
  return Status::kOk;
}

void Window::fetch_entry(Member& target) {
  if (target.rank == group_.rank) {
    target.entry = entry();
  } else if (const auto found = group_.neighbours.find(target.rank);
             found != group_.neighbours.end()) {
    target.entry = found->second.entry;
  } else {
    group_.send(target, {.what = WindowControl::What::kAskEntry});
    group_.wait(target, [&] { return target.entry.known(); });
  }
}

bool Window::place(Member& target, std::int64_t displacement, Layout& layout,
                   const Region*& region) {
  if (dynamic_) {  // The answer that names a region brings the entry too.
    layout.shift(static_cast<std::uint64_t>(displacement));
    return exposure_.locate(target, layout, region);
  }
  if (!target.entry.known()) [[unlikely]] {
    fetch_entry(target);
  }
  const Entry& entry = target.entry;
  const Wide start = entry.region.start.address + Wide{displacement} * entry.unit;
  const Bounds bounds = layout.bounds();
  layout.shift(static_cast<std::uint64_t>(start));
  region = &entry.region;
  return region->contains({start + bounds.low, start + bounds.high});
}

// In a window that is not allocated, the worker's lock alone makes an accumulate to this rank
// atomic with those that arrive.
bool Window::perform_directly(const Member& target, Order& params) noexcept {
  if (const Neighbour* const neighbour = target.neighbour) {
    params.target.shift(address_of(neighbour->memory().data()) -
                        neighbour->entry.region.start.address);
  } else if (target.rank != group_.rank) {
    return false;
  }
  perform(params, group_, target.neighbour);
  return true;
}

// A small access goes at once if nothing is open towards its target. Behind others it is held,
// until the message is full or somebody polls.
void Window::issue(Member& target, const Region* region, Order&& params, Ticket* completion) {
  Service& service = group_.service;
  PeerQueues& queues = target.backlog.queues;
  const bool batched = target.backlog.count != 0 && params.target.size() <= kLargestBatched &&
                       service.ledger.settings.batching && !queues.peer().endpoints.local;
  Access& access = service.accesses.open(std::move(params), target.backlog, completion);
  access.window = target.entry.window;
  if (!service.ledger.peers.connect(queues.peer())) [[unlikely]] {
    return;
  }
  service.ledger.peers.await(queues.peer());
  if (batched) {
    ++service.ledger.counters.rma_batched;
  } else if (region != nullptr && service.rdma.start(access, *region)) {
    return;
  }
  queues.add(access);
  if (!batched || queues.full()) queues.flush();
}

Status Window::attach(MutableBytes memory) {
  const std::lock_guard locked{group_.service.lock};
  if (exposure_.overlaps(memory)) return Status::kOverlap;
  exposure_.attach(memory);
  return Status::kOk;
}

Status Window::detach(const void* memory) {
  const std::lock_guard locked{group_.service.lock};
  return exposure_.detach(address_of(memory)) ? Status::kOk : Status::kOutOfRange;
}

bool Window::on_control(PeerQueues& queues, const WindowControl& control) {
  if (control.rank < 0 || control.rank >= group_.size) return false;
  Member& from = group_.meet(control.rank, queues);
  if (!from.entry.known())
    from.entry = {control.window, control.unit, dynamic_ ? Region{} : control.region};
  if (control.what < WindowControl::What::kAskEntry) return epochs_.on_control(from, control);
  if (control.what >= WindowControl::What::kAskRegion) return exposure_.on_control(from, control);
  if (control.what == WindowControl::What::kAskEntry)
    group_.post(from, {.what = WindowControl::What::kEntry});
  return true;
}

}  // namespace roceway::protocol::rma
