#include "device/memory/registration_cache.h"

#include <algorithm>

namespace roceway::device {

RegistrationCache::~RegistrationCache() {
  while (!idle_.empty()) forget(*idle_.front());
}

std::optional<Region> RegistrationCache::register_memory(MutableBytes memory,
                                                         Access access) noexcept {
  forget_unmapped();
  Entry* const entry = access == Access::kRemoteRead   ? find_or_add(sources_, memory, access)
                       : access == Access::kLocalWrite ? find_or_add(targets_, memory, access)
                                                       : add(memory, access);
  if (entry == nullptr) return std::nullopt;
  ++entry->users;
  return Region{entry->region.lkey, entry->region.rkey, entry};
}

RegistrationCache::Entry* RegistrationCache::find_or_add(Index& index, MutableBytes memory,
                                                         Access access) {
  if (Entry* const candidate = find(index, memory)) {
    if (!monitor_->is_watching(candidate->pieces)) forget(*candidate);
    // Only now is the log sure to have all that happened to the candidate.
    forget_unmapped();
  }
  Entry* const hit = find(index, memory);
  if (hit == nullptr) return add_cached(index, memory, access);
  if (hit->users == 0) idle_bytes_ -= hit->memory.size();
  idle_.remove(*hit);
  ++counters_.registration_hits;
  return hit;
}

RegistrationCache::Entry* RegistrationCache::find(Index& index, MutableBytes memory) noexcept {
  const std::uint64_t start = address_of(memory.data());
  const auto first = index.upper_bound(start);
  if (first == index.end()) return nullptr;
  Entry* const entry = first->second;
  return entry->start() <= start && start + memory.size() <= entry->end() ? entry : nullptr;
}

// The order matters. Pages are watched before they are pinned, and the log is not read between
// choosing the range and entering it, so that every later loss finds the entry.
RegistrationCache::Entry* RegistrationCache::add_cached(Index& index, MutableBytes memory,
                                                        Access access) {
  const std::uint64_t start = address_of(memory.data());
  const std::uint64_t end = start + memory.size();
  auto pieces = monitor_->watch(start, end);
  if (!pieces) return add(memory, access);
  forget_unmapped();

  // One registration takes the place of those that it overlaps, so that a program that sends ever
  // different parts of one array soon has all of it registered.
  std::uint64_t low = start;
  std::uint64_t high = end;
  for (auto other = index.upper_bound(start); other != index.end() && other->second->start() < end;
       ++other) {
    low = std::min(low, other->second->start());
    high = std::max(high, other->second->end());
  }
  forget(index, start, end);
  const bool merge = high - low > memory.size() && high - low <= capacity_;
  auto merged = merge ? monitor_->watch(low, high) : std::nullopt;
  Entry* entry = merged ? add({memory.data() - (start - low), high - low}, access) : nullptr;
  if (entry != nullptr) pieces = std::move(merged);
  if (entry == nullptr) entry = add(memory, access);
  if (entry == nullptr) return nullptr;
  entry->pieces = std::move(*pieces);
  entry->index = &index;
  index[entry->end()] = entry;
  return entry;
}

RegistrationCache::Entry* RegistrationCache::add(MutableBytes memory, Access access) {
  auto region = domain_.register_memory(memory, access);
  if (!region && !idle_.empty()) {
    // Idle registrations may be what fills the limit on locked memory.
    while (!idle_.empty()) forget(*idle_.front());
    region = domain_.register_memory(memory, access);
  }
  if (!region) return nullptr;
  Entry* const entry = entries_.make();
  entry->memory = memory;
  entry->region = *region;
  return entry;
}

void RegistrationCache::deregister(const Region& region) noexcept {
  forget_unmapped();
  auto& entry = *static_cast<Entry*>(region.handle);
  if (--entry.users != 0) return;
  if (entry.index == nullptr) {
    destroy(entry);
    return;
  }
  idle_.push_back(entry);
  idle_bytes_ += entry.memory.size();
  // An entry that could never stay must not drive all other entries out first.
  if (entry.memory.size() > capacity_) {
    forget(entry);
    return;
  }
  while (!idle_.empty() &&
         (idle_bytes_ > capacity_ || sources_.size() + targets_.size() > kMostEntries)) {
    forget(*idle_.front());
    ++counters_.registration_evictions;
  }
}

void RegistrationCache::forget_unmapped() noexcept {
  monitor_->log().read(unmaps_seen_, [this](std::uint64_t start, std::uint64_t end) {
    forget(sources_, start, end);
    forget(targets_, start, end);
  });
}

void RegistrationCache::forget(Index& index, std::uint64_t start, std::uint64_t end) noexcept {
  for (auto next = index.upper_bound(start); next != index.end() && next->second->start() < end;) {
    forget(*(next++)->second);
  }
}

void RegistrationCache::forget(Entry& entry) noexcept {
  std::exchange(entry.index, nullptr)->erase(entry.end());
  if (entry.users != 0) return;
  idle_bytes_ -= entry.memory.size();
  destroy(entry);
}

void RegistrationCache::destroy(Entry& entry) noexcept {
  domain_.deregister(entry.region);
  entries_.destroy(&entry);
}

}  // namespace roceway::device
