#include "device/registration_cache.h"

#include <unistd.h>

#include <algorithm>

namespace roceway::device {
namespace {

std::uint64_t page_size() noexcept { return static_cast<std::uint64_t>(getpagesize()); }

}  // namespace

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
  const std::uint64_t start = address_of(memory.data());
  const std::uint64_t end = start + memory.size();
  const auto first = index.upper_bound(start);
  if (first != index.end() && first->second->start() <= start && end <= first->second->end()) {
    Entry& hit = *first->second;
    if (hit.users == 0) idle_bytes_ -= hit.memory.size();
    idle_.remove(hit);
    ++counters_.registration_hits;
    return &hit;
  }
  // One registration takes the place of those that it overlaps, so that a program that sends ever
  // different parts of one array soon has all of it registered.
  std::uint64_t low = start;
  std::uint64_t high = end;
  for (auto other = first; other != index.end() && other->second->start() < end; ++other) {
    low = std::min(low, other->second->start());
    high = std::max(high, other->second->end());
  }
  forget(index, start, end);
  const bool merge = high - low > memory.size() && high - low <= capacity_;
  Entry* entry = merge ? add({memory.data() - (start - low), high - low}, access) : nullptr;
  if (entry == nullptr) entry = add(memory, access);
  if (entry != nullptr) {
    entry->index = &index;
    index[entry->end()] = entry;
  }
  return entry;
}

RegistrationCache::Entry* RegistrationCache::add(MutableBytes memory, Access access) {
  auto region = domain_.register_memory(memory, access);
  if (!region && !idle_.empty()) {
    // What is only kept may be what fills the limit on locked memory.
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
  if (entry.index == nullptr) return destroy(entry);
  idle_.push_back(entry);
  idle_bytes_ += entry.memory.size();
  // One that could never stay must not drive all others out first.
  if (entry.memory.size() > capacity_) return forget(entry);
  while (!idle_.empty() &&
         (idle_bytes_ > capacity_ || sources_.size() + targets_.size() > kMostEntries)) {
    forget(*idle_.front());
    ++counters_.registration_evictions;
  }
}

void RegistrationCache::forget_unmapped() noexcept {
  unmapped_.read(unmaps_seen_, [this](std::uint64_t start, std::uint64_t end) {
    // The kernel takes whole pages, whatever length it was given.
    start &= ~(page_size() - 1);
    end = std::max(end, (end + page_size() - 1) & ~(page_size() - 1));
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
