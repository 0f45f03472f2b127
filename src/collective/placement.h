// Which ranks of a communicator share a host.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace roceway::collective {

// Hosts are numbered in the order of their lowest ranks, so every rank that is given the same
// partition comes to the same numbers.
class Placement {
 public:
  // Ranks with equal keys share a host.
  explicit Placement(std::span<const std::uint64_t> host_keys);

  [[nodiscard]] int ranks() const noexcept { return static_cast<int>(by_host_.size()); }
  [[nodiscard]] int hosts() const noexcept { return static_cast<int>(starts_.size()) - 1; }
  [[nodiscard]] int fewest_on_a_host() const noexcept { return fewest_; }
  [[nodiscard]] int most_on_a_host() const noexcept { return most_; }

  [[nodiscard]] int host_of(int rank) const noexcept { return positions_[rank].host; }
  // The rank's number among the ranks of its host.
  [[nodiscard]] int index_of(int rank) const noexcept { return positions_[rank].index; }
  // ranks_on() and members() take the number of a host around the circle of hosts, up to one turn
  // either way.
  [[nodiscard]] int ranks_on(int host) const noexcept {
    return static_cast<int>(members(host).size());
  }
  [[nodiscard]] std::span<const int> members(int host) const noexcept {
    host = (host + hosts()) % hosts();
    return {by_host_.data() + starts_[host], by_host_.data() + starts_[host + 1]};
  }
  // The rank that is `distance` after `rank`, on a ring that enters and leaves each host once.
  [[nodiscard]] int along_ring(int rank, int distance) const noexcept {
    return by_host_[(starts_[host_of(rank)] + index_of(rank) + distance + ranks()) % ranks()];
  }

 private:
  struct Position {
    int host;
    int index;
  };

  std::vector<Position> positions_;
  std::vector<int> by_host_;
  std::vector<int> starts_;  // Where each host starts in `by_host_`, and then the end.
  int fewest_ = 0;
  int most_ = 0;
};

}  // namespace roceway::collective
