// One rank's part of an MPI window, with no knowledge of any MPI library.
#pragma once

#include <mutex>
#include <unordered_map>

#include "protocol/rma/accumulate_guard.h"
#include "protocol/rma/epochs.h"
#include "protocol/rma/exposure.h"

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

  [[nodiscard]] const Entry& entry() const noexcept { return roster_.own_entry; }
  [[nodiscard]] const WindowName& name() const noexcept { return roster_.name; }
  void join(WindowName name);
  [[nodiscard]] Allocation allocation() const noexcept;
  // Maps the memory of the ranks on this host, and returns when all ranks have. It keeps nothing of
  // the others. If it fails, it does so at all.
  Status share(std::span<const Allocation> all);

  [[nodiscard]] Epochs& epochs() noexcept { return epochs_; }
  // If it succeeds, the service hands back `ticket`, if there is one, when its time has come.
  Status access(int rank, std::int64_t displacement, Order&& order, Ticket* ticket = nullptr);
  // A shorter way for `size` contiguous bytes of memory that is mapped here: `perform` is called
  // with them. Returns false, and has done nothing, if access() is needed or would fail.
  template <typename Perform>
  [[nodiscard]] bool try_directly(int rank, std::int64_t displacement, std::size_t size,
                                  bool atomic, const Perform& perform) noexcept {
    if (atomic && size > AccumulateGuard::kMostBytes) return false;
    if (roster_.service.ledger.traffic != nullptr) return false;  // access() keeps that log.
    std::unique_lock hold{roster_.service.lock, std::defer_lock};
    const Member* target = roster_.find_unlocked(rank);
    if (target == nullptr) {
      hold.lock();
      target = roster_.find(rank);
      if (target == nullptr || target->neighbour == nullptr) return false;
    }
    const Neighbour& neighbour = *target->neighbour;
    const Wide start = Wide{displacement} * neighbour.entry.unit;
    if (!epochs_.admits_at_once(*target) || start < 0 ||
        start + size > neighbour.entry.region.size || roster_.poll_is_due()) {
      return false;
    }
    ++roster_.service.ledger.counters.rma_direct;
    const AccumulateGuard guard{roster_, atomic ? &neighbour : nullptr};
    perform(neighbour.memory().subspan(static_cast<std::size_t>(start), size));
    return true;
  }
  // Whether that is worth a try.
  [[nodiscard]] bool has_neighbours() const noexcept { return roster_.neighbours.size() > 1; }

  [[nodiscard]] bool dynamic() const noexcept { return dynamic_; }
  Status attach(MutableBytes memory);
  Status detach(const void* memory);

  // For the service, under the lock.
  [[nodiscard]] bool exposes(const Run& run) { return exposure_.exposes(run); }
  [[nodiscard]] bool on_signal(Circuit& circuit, const Signal& signal);
  // Returns whether it was for this window.
  [[nodiscard]] bool on_note(const LocalSocket::Note& note, const Descriptor& file) noexcept;
  [[nodiscard]] AccumulateGuard guard_own_memory() noexcept { return {roster_, own_}; }

 private:
  void map_neighbour(int rank, const Allocation& allocation);
  [[gnu::cold]] void fetch_entry(Member& target);
  // Moves `layout` to its addresses at the target. Returns whether the window holds it.
  [[nodiscard]] bool place(Member& target, std::int64_t displacement, Layout& layout,
                           const Region*& holder);
  // Returns false if the target's memory is not in reach of this process.
  [[nodiscard]] bool perform_directly(const Member& target, Order& order) noexcept;
  void issue(Member& target, const Region* holder, Order&& order, Ticket* ticket);

  const bool dynamic_;
  const bool threads_;
  Roster roster_;
  Neighbour* own_ = nullptr;                      // If it is allocated.
  std::unordered_map<std::uint64_t, int> asked_;  // For their segments, by the token.
  Exposure exposure_{roster_};
  Epochs epochs_{roster_};
};

}  // namespace roceway::protocol::rma
