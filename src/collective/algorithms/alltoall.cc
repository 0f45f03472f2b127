// All that one host has for another goes as one message, between two carriers. Of a host's `n`
// carriers, number `c` deals with the hosts that are c, c + n, c + 2n... before and after its own.
#include <algorithm>

#include "collective/algorithms/algorithms.h"

namespace roceway::collective {
namespace {

// From here on, a block fills packets well enough by itself.
constexpr std::size_t kLargestCarriedBlock = std::size_t{4} << 10;
// With fewer ranks on a host, fewer blocks share a message, and the copies cost more than that
// saves.
constexpr std::size_t kCarriedPerLocalRank = 512;
constexpr std::size_t kMostCarried = std::size_t{4} << 20;
// A further carrier costs each rank two messages within its host, and is worth it for so much work.
constexpr std::size_t kBytesPerCarrier = std::size_t{128} << 10;
constexpr int kHostsPerCarrier = 8;

std::size_t carried_by_host(const Placement& placement, std::size_t size) noexcept {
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
            std::max<std::size_t>(carried_by_host(placement_, size) / kBytesPerCarrier,
                                  placement_.hosts() / kHostsPerCarrier),
            1, placement_.hosts()))},
        carriers_{carriers_on(host_)} {}

  void add();

 private:
  static constexpr int kTo = 1;
  static constexpr int kFrom = -1;

  [[nodiscard]] int carriers_on(int host) const noexcept {
    return std::min(wanted_, placement_.ranks_on(host));
  }
  [[nodiscard]] int carrier_at(int direction, int distance) const noexcept {
    const int host = host_ + direction * distance;
    return placement_.members(host)[distance % carriers_on(host)];
  }
  // Visits the hosts of a carrier, with their distance and their ranks.
  template <typename Visit>
  void for_hosts(int carrier, int direction, Visit visit) const {
    for (int distance = carrier; distance < placement_.hosts(); distance += carriers_) {
      visit(distance, placement_.members(host_ + direction * distance));
    }
  }
  // The bytes that a rank gives to a carrier, or gets from it.
  [[nodiscard]] std::size_t load(int carrier, int direction) const noexcept {
    std::size_t ranks = 0;
    for_hosts(carrier, direction, [&](int, std::span<const int> all) { ranks += all.size(); });
    return ranks * size_;
  }

  void hand_in(Place collected, Place sorted);
  void carry(Place collected, Place arrived);
  void hand_out(Place arrived, Place own_part);

  Schedule& schedule_;
  const Placement& placement_;
  std::size_t size_;
  int host_;
  int own_;
  std::span<const int> locals_;
  int wanted_;
  int carriers_;
};

void Alltoall::add() {
  const bool carries = own_ < carriers_;
  const std::size_t rows = carries ? locals_.size() : 0;
  const Place collected = schedule_.reserve(rows * load(own_, kTo));
  const Place arrived = schedule_.reserve(rows * load(own_, kFrom));
  // This rank's blocks, in the order of the carriers: first its input, and then its output.
  const Place sorted = schedule_.reserve(size_ * placement_.ranks());
  hand_in(collected, sorted);
  if (carries) carry(collected, arrived);

  Place at = sorted;
  Place own_part;
  for (int carrier = 0; carrier < carriers_; ++carrier) {
    const std::size_t size = load(carrier, kFrom);
    if (carrier == own_) {
      own_part = at;
    } else {
      schedule_.receive(2 * kRound, locals_[carrier], at, size);
    }
    at = at + size;
  }
  if (carries) hand_out(arrived, own_part);
  at = sorted;
  for (int carrier = 0; carrier < carriers_; ++carrier) {
    for_hosts(carrier, kFrom, [&](int, std::span<const int> ranks) {
      for (const int rank : ranks) {
        schedule_.copy(3 * kRound, kOutput + rank * size_, at, size_);
        at = at + size_;
      }
    });
  }
}

// A carrier collects a row from each rank of its host.
void Alltoall::hand_in(Place collected, Place sorted) {
  const std::size_t row = own_ < carriers_ ? load(own_, kTo) : 0;
  for (std::size_t index = 0; index < locals_.size(); ++index) {
    if (index == static_cast<std::size_t>(own_)) continue;
    schedule_.receive(0, locals_[index], collected + index * row, row);
  }
  for (int carrier = 0; carrier < carriers_; ++carrier) {
    const Place start = carrier == own_ ? collected + own_ * row : sorted;
    std::size_t size = 0;
    for_hosts(carrier, kTo, [&](int, std::span<const int> ranks) {
      for (const int rank : ranks) {
        schedule_.copy(0, start + size, kInput + rank * size_, size_);
        size += size_;
      }
    });
    if (carrier != own_) schedule_.send(0, locals_[carrier], start, size);
    sorted = sorted + size;
  }
}

// A message has a row from each rank of its source, with a block for each rank of its target.
void Alltoall::carry(Place collected, Place arrived) {
  const std::size_t rows = locals_.size();
  Place at = arrived;
  for_hosts(own_, kFrom, [&](int distance, std::span<const int> ranks) {
    const std::size_t size = ranks.size() * rows * size_;
    if (distance != 0) schedule_.receive(kRound, carrier_at(kFrom, distance), at, size);
    at = at + size;
  });
  const std::size_t row = load(own_, kTo);
  for_hosts(own_, kTo, [&](int distance, std::span<const int> ranks) {
    const std::size_t width = ranks.size() * size_;
    if (distance == 0) {
      schedule_.copy_strided(kRound, arrived, collected, width, rows, row);
    } else {
      schedule_.send_strided(kRound, carrier_at(kTo, distance), collected, width, rows, row);
    }
    collected = collected + width;
  });
}

// Each rank of the host gets its column of all the rows that have arrived.
void Alltoall::hand_out(Place arrived, Place own_part) {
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
  const auto carriers =
      static_cast<std::size_t>(std::min(placement.hosts(), placement.fewest_on_a_host()));
  const auto mean = static_cast<std::size_t>(placement.ranks() / placement.hosts());
  return placement.hosts() > 1 && mean >= 2 &&
         size <= std::min(kLargestCarriedBlock, mean * kCarriedPerLocalRank) &&
         carried_by_host(placement, size) <= kMostCarried * carriers;
}

void add_alltoall(Schedule& schedule, Member self, std::size_t size) {
  if (size != 0) Alltoall{schedule, self, size}.add();
}

}  // namespace roceway::collective
