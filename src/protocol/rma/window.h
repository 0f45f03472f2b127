// One rank's part of an MPI window, with no knowledge of any MPI library.
#pragma once

#include <mutex>

#include "protocol/rma/memory/exposure.h"
#include "protocol/rma/memory/shared_allocation.h"
#include "protocol/rma/service.h"
#include "protocol/rma/sync/accumulate_guard.h"
#include "protocol/rma/sync/epochs.h"

namespace roceway::protocol::rma {

enum class Flavor : std::uint8_t { kCreated, kAllocated, kDynamic };

struct WindowOptions {
  int rank = 0;
  int ranks = 1;
  Flavor flavor = Flavor::kCreated;
  std::byte* memory = nullptr;  // Only for Flavor::kCreated.
  std::size_t size = 0;
  std::uint32_t unit = 1;  // The displacement unit.
  bool threads = true;     // Several of the program's threads may be in MPI at once.
};

// The service makes a window. Then all ranks join() it under the name() that it has at rank 0, and
// none goes on before all have. For an allocated window, they then exchange their allocation() and
// call share(). At the end they call epochs().close() before the service destroys the window. Any
// thread may call it.
class Window {
 public:
  // The constructor hands each part of the window what it needs of these, and keeps no such struct.
  struct Arguments {
    Service& service;
    Keeper& lock;
    fabric::Host& host;
    Counters& counters;
    Ifaces& ifaces;
    Peers& peers;
    WaitMeter& wait_meter;
    TrafficLog* traffic;
    Activity& activity;
    Accesses& accesses;
    Rdma& rdma;
    Issuer& issuer;
  };
  Window(const Arguments& with, WindowId id, Members& members, const WindowOptions& options);

  [[nodiscard]] const Entry& entry() const noexcept { return group_.own_entry(); }
  [[nodiscard]] const WindowName& name() const noexcept { return group_.name(); }
  void join(WindowName name);
  [[nodiscard]] Allocation allocation() const noexcept { return allocation_.describe(); }
  // Maps the memory of the ranks on this host, and returns when all ranks have done so. It keeps
  // nothing of the ranks on other hosts. If it fails, it fails on every rank.
  Status share(std::span<const Allocation> all);

  [[nodiscard]] Epochs& epochs() noexcept { return epochs_; }
  // On success, the service hands back `completion` once the program may use its buffers again.
  Status access(int rank, std::int64_t displacement, AccessParams&& params,
                LocalCompletion* completion = nullptr);
  // A shorter way for `size` contiguous bytes of memory that is mapped here: `perform` is called
  // with them. Returns false, and has done nothing, if access() is needed or would fail.
  template <typename Perform>
  [[nodiscard, gnu::always_inline]] bool try_directly(int rank, std::int64_t displacement,
                                                      std::size_t size, bool atomic,
                                                      const Perform& perform) noexcept {
    if (atomic && size > AccumulateGuard::kMostBytes) return false;
    const Target* const target = group_.find_unlocked(rank);
    if (target == nullptr) return try_under_lock(rank, displacement, size, atomic, perform);
    return epochs_.admits_at_once(target->member.load(std::memory_order_acquire)) &&
           try_in(target->mapping, displacement, size, atomic, perform);
  }
  // Whether try_directly() may be called. It may not for a report, whose log only access() keeps.
  [[nodiscard]] bool has_neighbours() const noexcept { return has_neighbours_; }

  [[nodiscard]] bool dynamic() const noexcept { return dynamic_; }
  Status attach(MutableBytes memory);
  Status detach(const void* memory);

  // The remaining calls are for the service, which holds the worker's lock.
  [[nodiscard]] bool exposes(const Run& run) { return exposure_.exposes(run); }
  // Returns false if the message is malformed or unexpected.
  [[nodiscard]] bool on_control(PeerQueues& queues, const WindowControl& control);
  // Returns whether the datagram was for this window.
  [[nodiscard]] bool on_datagram(const LocalSocket::Datagram& datagram,
                                 const Descriptor& file) noexcept {
    return allocation_.on_datagram(datagram, file);
  }
  [[nodiscard]] AccumulateGuard guard_own_memory() noexcept {
    const Neighbour* const own = allocation_.own();
    return accumulates_.lock(own != nullptr ? &own->state() : nullptr);
  }

 private:
  template <typename Perform>
  [[nodiscard, gnu::noinline]] bool try_under_lock(int rank, std::int64_t displacement,
                                                   std::size_t size, bool atomic,
                                                   Perform perform) noexcept {
    const std::lock_guard locked{lock_};
    const Member* const target = group_.find(rank);
    return target != nullptr && target->neighbour() != nullptr && epochs_.admits_at_once(target) &&
           try_in(target->neighbour()->mapping(), displacement, size, atomic, perform);
  }
  template <typename Perform>
  [[nodiscard, gnu::always_inline]] bool try_in(const Mapping& target, std::int64_t displacement,
                                                std::size_t size, bool atomic,
                                                const Perform& perform) noexcept {
    std::uint64_t start = 0;
    if (displacement < 0 ||
        __builtin_mul_overflow(static_cast<std::uint64_t>(displacement), target.unit, &start) ||
        size > target.size || start > target.size - size || waiter_.poll_is_due()) {
      return false;
    }
    ++direct_accesses_;
    std::byte* const memory = target.memory + start;
    const AccumulateGuard guard = accumulates_.lock(atomic ? &target.state() : nullptr);
    perform(MutableBytes{memory, size});
    return true;
  }
  [[gnu::cold]] void fetch_entry(Member& target);
  // Moves `layout` to its addresses at the target. Returns whether it lies within the window, and
  // sets `region` if a single region contains it.
  [[nodiscard]] bool place(Member& target, std::int64_t displacement, Layout& layout,
                           const Region*& region);
  // Returns false if the target's memory is not in reach of this process.
  [[nodiscard]] bool perform_directly(const Member& target, AccessParams& params) noexcept;

  const bool dynamic_;
  const bool threads_;
  bool has_neighbours_ = false;
  Counter& direct_accesses_;
  Service& service_;
  Keeper& lock_;
  Accesses& accesses_;
  Issuer& issuer_;
  TrafficLog* const traffic_;
  Group group_;
  Waiter waiter_;
  Barrier barrier_{group_, waiter_};
  AccumulateLocker accumulates_;
  SharedAllocation allocation_;
  Exposure exposure_;
  Epochs epochs_;
};

}  // namespace roceway::protocol::rma
