// One rank's part of an MPI window, with no knowledge of any MPI library.
#pragma once

#include <mutex>
#include <unordered_map>

#include "protocol/rma/memory/exposure.h"
#include "protocol/rma/sync/accumulate_guard.h"
#include "protocol/rma/sync/epochs.h"

namespace roceway::protocol::rma {

enum class Flavor : std::uint8_t { kCreated, kAllocated, kDynamic };

struct WindowOptions {
  int rank = 0;
  int ranks = 1;
  Flavor flavor = Flavor::kCreated;
  std::byte* memory = nullptr;  // Of a created one.
  std::size_t size = 0;
  std::uint32_t unit = 1;
  bool threads = true;  // Several of the program's threads may be in MPI at once.
};

// What each rank of an allocated window tells the others when it is made.
struct Allocation {
  Entry entry;
  std::uint32_t host = 0;     // A hash of its name.
  std::uint32_t network = 0;  // That of its socket, for a container with a host name of its own.
  SegmentName segment;
};

// The service makes it. Then all ranks join() it under the name() that it has at rank 0, and none
// goes on before all have. If it is allocated, they exchange their allocation() and call share().
// At the end they call epochs().close() before the service destroys it. Any thread may call it.
class Window {
 public:
  Window(Service& service, WindowId id, Members& members, const WindowOptions& options);

  [[nodiscard]] const Entry& entry() const noexcept { return group_.own_entry; }
  [[nodiscard]] const WindowName& name() const noexcept { return group_.name; }
  void join(WindowName name);
  [[nodiscard]] Allocation allocation() const noexcept;
  // Maps the memory of the ranks on this host, and returns when all ranks have. It keeps nothing of
  // the others. If it fails, it does so at all.
  Status share(std::span<const Allocation> all);

  [[nodiscard]] Epochs& epochs() noexcept { return epochs_; }
  // If it succeeds, the service hands back `ticket`, if there is one, when its time has come.
  Status access(int rank, std::int64_t displacement, Order&& params, Ticket* completion = nullptr);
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
  // Whether that may be tried. Not for a report, whose log only access() keeps.
  [[nodiscard]] bool has_neighbours() const noexcept { return has_neighbours_; }

  [[nodiscard]] bool dynamic() const noexcept { return dynamic_; }
  Status attach(MutableBytes memory);
  Status detach(const void* memory);

  // For the service, under the lock.
  [[nodiscard]] bool exposes(const Run& run) { return exposure_.exposes(run); }
  [[nodiscard]] bool on_control(PeerQueues& queues, const WindowControl& control);
  // Returns whether it was for this window.
  [[nodiscard]] bool on_datagram(const LocalSocket::Datagram& datagram,
                                 const Descriptor& file) noexcept;
  [[nodiscard]] AccumulateGuard guard_own_memory() noexcept {
    return {group_, own_ != nullptr ? &own_->state() : nullptr};
  }

 private:
  template <typename Perform>
  [[nodiscard, gnu::noinline]] bool try_under_lock(int rank, std::int64_t displacement,
                                                   std::size_t size, bool atomic,
                                                   Perform perform) noexcept {
    const std::lock_guard locked{group_.service.lock};
    const Member* const target = group_.find(rank);
    return target != nullptr && target->neighbour != nullptr && epochs_.admits_at_once(target) &&
           try_in(target->neighbour->mapping(), displacement, size, atomic, perform);
  }
  template <typename Perform>
  [[nodiscard, gnu::always_inline]] bool try_in(const Mapping& target, std::int64_t displacement,
                                                std::size_t size, bool atomic,
                                                const Perform& perform) noexcept {
    std::uint64_t start = 0;
    if (displacement < 0 ||
        __builtin_mul_overflow(static_cast<std::uint64_t>(displacement), target.unit, &start) ||
        size > target.size || start > target.size - size || group_.poll_is_due()) {
      return false;
    }
    ++direct_accesses_;
    std::byte* const memory = target.memory + start;
    const AccumulateGuard guard{group_, atomic ? &target.state() : nullptr};
    perform(MutableBytes{memory, size});
    return true;
  }
  void map_neighbour(int rank, const Allocation& allocation);
  [[gnu::cold]] void fetch_entry(Member& target);
  // Moves `layout` to its addresses at the target. Returns whether the window holds it.
  [[nodiscard]] bool place(Member& target, std::int64_t displacement, Layout& layout,
                           const Region*& region);
  // Returns false if the target's memory is not in reach of this process.
  [[nodiscard]] bool perform_directly(const Member& target, Order& params) noexcept;
  void issue(Member& target, const Region* region, Order&& params, Ticket* completion);

  const bool dynamic_;
  const bool threads_;
  bool has_neighbours_ = false;
  Counter& direct_accesses_;
  Group group_;
  Neighbour* own_ = nullptr;                      // If it is allocated.
  std::unordered_map<std::uint64_t, int> asked_;  // For their segments, by the token.
  Exposure exposure_{group_};
  Epochs epochs_{group_};
};

}  // namespace roceway::protocol::rma
