// All that one host has for another goes as one message, between two leaders. Of a host's `n`
// leaders, number `c` deals with the hosts that are c, c + n, c + 2n... before and after its own.
#include <algorithm>

#include "collective/algorithms/algorithms.h"

namespace roceway::collective {
namespace {

// Above this size, a block fills packets well enough by itself.
constexpr std::size_t kLargestAggregatedBlock = std::size_t{4} << 10;
// With fewer ranks on a host, fewer blocks share a message, and the copies cost more than the
// sharing saves.
constexpr std::size_t kAggregatedPerLocalRank = 512;
constexpr std::size_t kMostPerLeader = std::size_t{4} << 20;
// A further leader costs each rank two messages within its host, and is worth it for this many
// bytes or hosts.
constexpr std::size_t kBytesPerLeader = std::size_t{128} << 10;
constexpr int kHostsPerLeader = 8;

std::size_t bytes_from_host(const Placement& placement, std::size_t size) noexcept {
  return size * placement.most_on_a_host() * placement.ranks();
}

class Alltoall {
 public:
  Alltoall(Schedule& schedule, Member self, std::size_t size) noexcept
      : schedule_{schedule},
        placement_{self.placement},
        size_{size},
        host_{placement_.host_of(self.rank)},
        own_{placement_.index_of(self.rank)},
        locals_{placement_.members(host_)},
        wanted_{static_cast<int>(std::clamp<std::size_t>(
            std::max<std::size_t>(bytes_from_host(placement_, size) / kBytesPerLeader,
                                  placement_.hosts() / kHostsPerLeader),
            1, placement_.hosts()))},
        leaders_{leaders_on(host_)} {}

  void add();

 private:
  static constexpr int kTo = 1;
  static constexpr int kFrom = -1;

  [[nodiscard]] int leaders_on(int host) const noexcept {
    return std::min(wanted_, placement_.ranks_on(host));
  }
  [[nodiscard]] int leader_at(int direction, int distance) const noexcept {
    const int host = host_ + direction * distance;
    return placement_.members(host)[distance % leaders_on(host)];
  }
  // Visits the hosts of a leader, with their distance and their ranks.
  template <typename Visit>
  void for_hosts(int leader, int direction, Visit visit) const {
    for (int distance = leader; distance < placement_.hosts(); distance += leaders_) {
      visit(distance, placement_.members(host_ + direction * distance));
    }
  }
  // The bytes that a rank gives to a leader, or gets from it.
  [[nodiscard]] std::size_t load(int leader, int direction) const noexcept {
    std::size_t ranks = 0;
    for_hosts(leader, direction, [&](int, std::span<const int> all) { ranks += all.size(); });
    return ranks * size_;
  }

  void gather_to_leaders(Place collected, Place sorted);
  void exchange_between_hosts(Place collected, Place arrived);
  void scatter_from_leaders(Place arrived, Place own_part);

  Schedule& schedule_;
  const Placement& placement_;
  std::size_t size_;
  int host_;
  int own_;
  std::span<const int> locals_;
  int wanted_;
  int leaders_;
};

void Alltoall::add() {
  const bool leads = own_ < leaders_;
  const std::size_t rows = leads ? locals_.size() : 0;
  const Place collected = schedule_.reserve(rows * load(own_, kTo));
  const Place arrived = schedule_.reserve(rows * load(own_, kFrom));
  // This rank's blocks, in the order of the leaders: first its input, and then its output.
  const Place sorted = schedule_.reserve(size_ * placement_.ranks());
  gather_to_leaders(collected, sorted);
  if (leads) exchange_between_hosts(collected, arrived);

  Place at = sorted;
  Place own_part;
  for (int leader = 0; leader < leaders_; ++leader) {
    const std::size_t size = load(leader, kFrom);
    if (leader == own_) {
      own_part = at;
    } else {
      schedule_.receive(2 * kRound, locals_[leader], at, size);
    }
    at = at + size;
  }
  if (leads) scatter_from_leaders(arrived, own_part);
  at = sorted;
  for (int leader = 0; leader < leaders_; ++leader) {
    for_hosts(leader, kFrom, [&](int, std::span<const int> ranks) {
      for (const int rank : ranks) {
        schedule_.copy(3 * kRound, kOutput + rank * size_, at, size_);
        at = at + size_;
      }
    });
  }
}

// A leader collects a row from each rank of its host.
void Alltoall::gather_to_leaders(Place collected, Place sorted) {
  const std::size_t row = own_ < leaders_ ? load(own_, kTo) : 0;
  for (std::size_t index = 0; index < locals_.size(); ++index) {
    if (index == static_cast<std::size_t>(own_)) continue;
    schedule_.receive(0, locals_[index], collected + index * row, row);
  }
  for (int leader = 0; leader < leaders_; ++leader) {
    const Place start = leader == own_ ? collected + own_ * row : sorted;
    std::size_t size = 0;
    for_hosts(leader, kTo, [&](int, std::span<const int> ranks) {
      for (const int rank : ranks) {
        schedule_.copy(0, start + size, kInput + rank * size_, size_);
        size += size_;
      }
    });
    if (leader != own_) schedule_.send(0, locals_[leader], start, size);
    sorted = sorted + size;
  }
}

// A message has a row from each rank of its source, with a block for each rank of its target.
void Alltoall::exchange_between_hosts(Place collected, Place arrived) {
  const std::size_t rows = locals_.size();
  Place at = arrived;
  for_hosts(own_, kFrom, [&](int distance, std::span<const int> ranks) {
    const std::size_t size = ranks.size() * rows * size_;
    if (distance != 0) schedule_.receive(kRound, leader_at(kFrom, distance), at, size);
    at = at + size;
  });
  const std::size_t row = load(own_, kTo);
  for_hosts(own_, kTo, [&](int distance, std::span<const int> ranks) {
    const std::size_t width = ranks.size() * size_;
    if (distance == 0) {
      schedule_.copy_strided(kRound, arrived, collected, width, rows, row);
    } else {
      schedule_.send_strided(kRound, leader_at(kTo, distance), collected, width, rows, row);
    }
    collected = collected + width;
  });
}

// Each rank of the host gets its column of all the rows that have arrived.
void Alltoall::scatter_from_leaders(Place arrived, Place own_part) {
  const std::size_t size = load(own_, kFrom);
  for (std::size_t i = 1; i <= locals_.size(); ++i) {
    const std::size_t index = (own_ + i) % locals_.size();
    const bool is_own = i == locals_.size();
    const Place column = is_own ? own_part : schedule_.reserve(size);
    schedule_.copy_strided(2 * kRound, column, arrived + index * size_, size_, size / size_,
                           locals_.size() * size_);
    if (!is_own) schedule_.send(2 * kRound, locals_[index], column, size);
  }
}

}  // namespace

bool alltoall_saves_packets(const Placement& placement, std::size_t size) noexcept {
  const auto leaders =
      static_cast<std::size_t>(std::min(placement.hosts(), placement.fewest_on_a_host()));
  const auto mean = static_cast<std::size_t>(placement.ranks() / placement.hosts());
  return placement.hosts() > 1 && mean >= 2 &&
         size <= std::min(kLargestAggregatedBlock, mean * kAggregatedPerLocalRank) &&
         bytes_from_host(placement, size) <= kMostPerLeader * leaders;
}

void add_alltoall(Schedule& schedule, Member self, std::size_t size) {
  if (size != 0) Alltoall{schedule, self, size}.add();
}

}  // namespace roceway::collective
