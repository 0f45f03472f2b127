// One rank's part of an MPI window, with no knowledge of any MPI library.
#pragma once

#include <unordered_map>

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
};

// The service makes it. Then all ranks exchange their entry() and call open(), and at the end they
// call epochs().close() before the service destroys it. Any thread may call it.
class Window {
 public:
  Window(Service& service, WindowId id, Members& members, const WindowOptions& options);

  [[nodiscard]] const Entry& entry() const noexcept { return entry_; }
  // Takes the entries of all ranks, and returns when all have. If it fails, it does so at all.
  Status open(std::vector<Entry> directory);

  [[nodiscard]] Epochs& epochs() noexcept { return epochs_; }
  // If it succeeds, the service hands back `ticket`, if there is one, when its time has come.
  Status access(int rank, std::int64_t displacement, Order&& order, Ticket* ticket = nullptr);

  [[nodiscard]] bool dynamic() const noexcept { return dynamic_; }
  Status attach(MutableBytes memory);
  Status detach(const void* memory);

  // For the service, under the lock.
  [[nodiscard]] bool exposes(const Run& run) { return exposure_.exposes(run); }
  [[nodiscard]] bool on_signal(Circuit& circuit, const Signal& signal);

 private:
  void pace() noexcept;
  // Moves `layout` to its addresses at the target. Returns whether the window holds it.
  [[nodiscard]] bool place(Member& target, std::int64_t displacement, Layout& layout,
                           const Region*& holder);
  // Returns false if the target's memory is not in reach of this process.
  [[nodiscard]] bool perform_directly(int rank, Order& order) const noexcept;
  void issue(Member& target, const Region* holder, Order&& order, Ticket* ticket);

  const bool dynamic_;
  Segment segment_;
  std::unordered_map<int, Segment> neighbours_;  // The segments of ranks on this host.
  Roster roster_;
  Exposure exposure_{roster_};
  Epochs epochs_{roster_};
  Entry entry_;
  unsigned accesses_since_poll_ = 0;
};

}  // namespace roceway::protocol::rma
