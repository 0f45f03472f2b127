#include "protocol/rma/window.h"

#include <algorithm>
#include <mutex>

namespace roceway::protocol::rma {
namespace {

// `neighbour` is null unless other ranks can reach the target's memory.
void perform(AccessParams& params, const AccumulateLocker& accumulates,
             const Neighbour* neighbour) noexcept {
  const bool fetches = params.result.size() != 0;
  if (Layout& own = fetches ? params.result : params.operand; !params.atomic && own.contiguous()) {
    const MutableBytes buffer{memory_at(own.address()), own.size()};
    if (fetches) {
      params.target.gather(buffer);
    } else {
      params.target.scatter(buffer);
    }
    return;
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
    const AccumulateGuard guard =
        accumulates.lock(params.atomic && neighbour != nullptr ? &neighbour->state() : nullptr);
    operation.apply(run, operand, [&](Bytes before) {
      if (fetches) params.result.scatter(before);
    });
  }
}

}  // namespace

Window::Window(const Arguments& with, WindowId id, Members& members, const WindowOptions& options)
    : dynamic_{options.flavor == Flavor::kDynamic},
      threads_{options.threads},
      direct_accesses_{with.counters.rma_direct},
      service_{with.service},
      lock_{with.lock},
      accesses_{with.accesses},
      issuer_{with.issuer},
      traffic_{with.traffic},
      group_(lock_, members, issuer_, accesses_, with.activity, options.rank, options.ranks),
      waiter_(lock_, members, group_, with.peers, with.ifaces, with.wait_meter, with.activity),
      accumulates_(options.rank, lock_, with.host, waiter_),
      allocation_(group_, waiter_, barrier_, with.ifaces, with.peers.own_address()),
      exposure_(group_, waiter_, with.ifaces.network().domain()),
      epochs_(lock_, group_, waiter_, barrier_, accesses_, with.rdma, with.wait_meter,
              with.activity) {
  const Name own_name = with.peers.own_address().name;
  group_.set_name({job_of(own_name), rank_of(own_name), id});
  Entry entry{.window = id, .unit = options.unit, .region = {}};
  MutableBytes memory{options.memory, options.size};
  if (options.flavor == Flavor::kAllocated) {
    if (!allocation_.allocate(options.size, with.host.random())) entry.unit = 0;
    const Neighbour& own = *allocation_.own();
    memory = own.mapped() && options.size != 0 ? own.memory() : MutableBytes{};
  }
  if (!dynamic_) entry.region = exposure_.attach(memory);
  group_.set_own_entry(entry);
  if (Neighbour* const own = allocation_.own()) own->entry = entry;
}

void Window::join(WindowName name) {
  const std::lock_guard locked{lock_};
  group_.set_name(name);
  service_.on_named(*this);
}

Status Window::share(std::span<const Allocation> all) {
  if (std::ranges::any_of(all, [](const Allocation& one) { return one.entry.unit == 0; })) {
    return Status::kNoMemory;
  }
  const std::lock_guard locked{lock_};
  allocation_.share(all, threads_);
  has_neighbours_ = group_.neighbours().size() > 1 && traffic_ == nullptr;
  return Status::kOk;
}

Status Window::access(int rank, std::int64_t displacement, AccessParams&& params,
                      LocalCompletion* completion) {
  const std::lock_guard locked{lock_};
  waiter_.pace();
  Member& target = group_.meet(rank);
  if (!epochs_.admit(target)) return Status::kWrongEpoch;
  const Region* region = nullptr;
  if (params.target.size() != 0 && !place(target, displacement, params.target, region)) {
    return Status::kOutOfRange;
  }
  epochs_.on_access();
  if (traffic_ != nullptr) {
    using Kind = TrafficLog::Kind;
    const Kind kind = params.atomic            ? Kind::kAccumulate
                      : params.op == Op::kNone ? Kind::kGet
                                               : Kind::kPut;
    traffic_->on_output(kind, target.peer(), {}, params.target.size());
  }
  if (params.target.size() != 0) {
    if (!perform_directly(target, params)) {
      issuer_.issue(std::move(params), target.backlog, target.entry().window, region, completion);
      return Status::kOk;
    }
    params.end_staging();
    ++direct_accesses_;
  }
  if (completion != nullptr) accesses_.hand_back(*completion);
  return Status::kOk;
}

void Window::fetch_entry(Member& target) {
  if (target.rank == group_.rank()) {
    target.learn(entry());
  } else if (const auto found = group_.neighbours().find(target.rank);
             found != group_.neighbours().end()) {
    target.learn(found->second.entry);
  } else {
    group_.send(target, {.what = WindowControl::What::kAskEntry});
    waiter_.wait(target, [&] { return target.entry().known(); });
  }
}

bool Window::place(Member& target, std::int64_t displacement, Layout& layout,
                   const Region*& region) {
  if (dynamic_) {  // The answer that names a region brings the entry too.
    layout.shift(static_cast<std::uint64_t>(displacement));
    return exposure_.locate(target, layout, region);
  }
  if (!target.entry().known()) [[unlikely]] {
    fetch_entry(target);
  }
  const Entry& entry = target.entry();
  const Wide start = entry.region.start.address + Wide{displacement} * entry.unit;
  const Bounds bounds = layout.bounds();
  layout.shift(static_cast<std::uint64_t>(start));
  region = &entry.region;
  return region->contains({start + bounds.low, start + bounds.high});
}

// In a window that is not allocated, the worker's lock alone makes an accumulate to this rank
// atomic with those that arrive.
bool Window::perform_directly(const Member& target, AccessParams& params) noexcept {
  if (const Neighbour* const neighbour = target.neighbour()) {
    params.target.shift(address_of(neighbour->memory().data()) -
                        neighbour->entry.region.start.address);
  } else if (target.rank != group_.rank()) {
    return false;
  }
  perform(params, accumulates_, target.neighbour());
  return true;
}

Status Window::attach(MutableBytes memory) {
  const std::lock_guard locked{lock_};
  if (exposure_.overlaps(memory)) return Status::kOverlap;
  exposure_.attach(memory);
  return Status::kOk;
}

Status Window::detach(const void* memory) {
  const std::lock_guard locked{lock_};
  return exposure_.detach(address_of(memory)) ? Status::kOk : Status::kOutOfRange;
}

bool Window::on_control(PeerQueues& queues, const WindowControl& control) {
  if (control.rank < 0 || control.rank >= group_.size()) return false;
  Member& from = group_.meet(control.rank, queues);
  if (!from.entry().known()) {
    from.learn({control.window, control.unit, dynamic_ ? Region{} : control.region});
  }
  if (control.what < WindowControl::What::kAskEntry) return epochs_.on_control(from, control);
  if (control.what >= WindowControl::What::kAskRegion) return exposure_.on_control(from, control);
  if (control.what == WindowControl::What::kAskEntry)
    group_.post(from, {.what = WindowControl::What::kEntry});
  return true;
}

}  // namespace roceway::protocol::rma
