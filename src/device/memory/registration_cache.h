// Keeps registrations for the next transfer, since a NIC takes far longer to pin a buffer than to
// send it.
#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "base/containers/list.h"
#include "base/containers/pool.h"
#include "base/counters/counters.h"
#include "device/memory/memory.h"
#include "device/memory/memory_monitor.h"

namespace roceway::device {

// Only the sources and targets of reads are kept. What peers may write is registered each time, so
// that its key stops working when it is deregistered.
class RegistrationCache final : public Domain {
 public:
  static constexpr std::size_t kMostEntries = 1024;

  // The cache keeps at most `capacity` bytes that are not in use, and only what `monitor` watches:
  // a registration holds on to pages, not to addresses.
  RegistrationCache(Domain& domain, std::shared_ptr<MemoryMonitor> monitor, std::size_t capacity,
                    Counters& counters) noexcept
      : domain_{domain}, monitor_{std::move(monitor)}, capacity_{capacity}, counters_{counters} {}
  ~RegistrationCache() override;

  [[nodiscard]] std::optional<Region> register_memory(MutableBytes memory,
                                                      Access access) noexcept override;
  void deregister(const Region& region) noexcept override;
  // Whether `memory` seems to be kept as a source. This call does not ask the kernel, so it cannot
  // be sure.
  [[nodiscard]] bool has_source(MutableBytes memory) noexcept {
    forget_unmapped();
    return find(sources_, memory) != nullptr;
  }
  // Unpins what the program has given back.
  void forget_unmapped() noexcept;

 private:
  struct Entry;
  // Entries by the end of their ranges, which do not overlap.
  using Index = std::map<std::uint64_t, Entry*>;

  struct Entry : Link<Entry> {
    MutableBytes memory;
    Region region;
    MemoryMonitor::Pieces pieces;
    Index* index = nullptr;  // Null once the entry is not to be used again.
    std::size_t users = 0;

    [[nodiscard]] std::uint64_t start() const noexcept { return address_of(memory.data()); }
    [[nodiscard]] std::uint64_t end() const noexcept { return start() + memory.size(); }
  };

  [[nodiscard]] Entry* find_or_add(Index& index, MutableBytes memory, Access access);
  [[nodiscard]] Entry* find(Index& index, MutableBytes memory) noexcept;
  [[nodiscard]] Entry* add_cached(Index& index, MutableBytes memory, Access access);
  [[nodiscard]] Entry* add(MutableBytes memory, Access access);
  void forget(Index& index, std::uint64_t start, std::uint64_t end) noexcept;
  void forget(Entry& entry) noexcept;
  void destroy(Entry& entry) noexcept;

  Domain& domain_;
  std::shared_ptr<MemoryMonitor> monitor_;
  std::uint64_t unmaps_seen_ = 0;
  std::size_t capacity_;
  Counters& counters_;
  Pool<Entry> entries_;
  Index sources_;
  Index targets_;
  List<Entry> idle_;  // The longest unused first.
  std::size_t idle_bytes_ = 0;
};

}  // namespace roceway::device
