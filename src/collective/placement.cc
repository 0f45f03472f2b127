#include "collective/placement.h"

#include <algorithm>
#include <unordered_map>

namespace roceway::collective {

Placement::Placement(std::span<const std::uint64_t> host_keys)
    : by_host_(host_keys.size()), starts_{0} {
  std::unordered_map<std::uint64_t, int> numbers;
  std::vector<int> sizes;
  positions_.reserve(host_keys.size());
  for (const std::uint64_t key : host_keys) {
    const auto [entry, is_new] = numbers.try_emplace(key, static_cast<int>(sizes.size()));
    if (is_new) sizes.push_back(0);
    positions_.push_back({entry->second, sizes[entry->second]++});
  }
  for (const int size : sizes) starts_.push_back(starts_.back() + size);
  for (int rank = 0; rank < ranks(); ++rank) {
    by_host_[starts_[host_of(rank)] + index_of(rank)] = rank;
  }
  fewest_ = std::ranges::min(sizes);
  most_ = std::ranges::max(sizes);
}

}  // namespace roceway::collective
