// The two kinds of ranks that work together: those of a host, and one rank of each host.
#pragma once

#include "collective/algorithms/algorithms.h"

namespace roceway::collective {

// Hosts are counted from the root's, and the ranks of that host from the root.
class Subgroup {
 public:
  // The ranks of this rank's host. Member 0 is the one at index `first`.
  [[nodiscard]] static Subgroup of_host(Member self, int root, int first = 0) noexcept {
    return {self, root, first, false};
  }
  // The rank at `index` of each host. The index wraps on a host with fewer ranks. `self` is at that
  // index, or else stands for the member of its host.
  [[nodiscard]] static Subgroup across_hosts(Member self, int root, int index) noexcept {
    return {self, root, index, true};
  }

  [[nodiscard]] int size() const noexcept { return size_; }
  [[nodiscard]] int own() const noexcept { return own_; }
  [[nodiscard]] int rank_of(int member) const noexcept {
    return across_ ? rank_at((root_host_ + member) % size_, index_)
                   : rank_at(host_, index_ + member);
  }

 private:
  Subgroup(Member self, int root, int index, bool across) noexcept
      : placement_{self.placement},
        root_host_{placement_.host_of(root)},
        root_index_{placement_.index_of(root)},
        host_{placement_.host_of(self.rank)},
        index_{index},
        across_{across},
        size_{across ? placement_.hosts() : placement_.ranks_on(host_)},
        own_{across ? (host_ - root_host_ + size_) % size_
                    : (placement_.index_of(self.rank) + size_ - (index + shift(host_)) % size_) %
                          size_} {}

  [[nodiscard]] int shift(int host) const noexcept { return host == root_host_ ? root_index_ : 0; }
  [[nodiscard]] int rank_at(int host, int index) const noexcept {
    const std::span<const int> members = placement_.members(host);
    return members[static_cast<std::size_t>(index + shift(host)) % members.size()];
  }

  const Placement& placement_;
  int root_host_;
  int root_index_;
  int host_;
  int index_;
  bool across_;
  int size_;
  int own_;
};

// The radix of a tree within a host. The smaller a message, the less it costs beside a round.
[[nodiscard]] constexpr int radix_within_host(std::size_t size) noexcept {
  return size <= 1024 ? 8 : size <= 16 * 1024 ? 4 : 2;
}

// A broadcast from member 0 down a k-nomial tree, which starts at `tick`. Member 0 has the data at
// `data`, and the others get it there. Returns the tick by which a subgroup of `largest` has it.
Tick add_tree(Schedule& schedule, Tick tick, const Subgroup& subgroup, int largest, int radix,
              Place data, std::size_t size);

}  // namespace roceway::collective
