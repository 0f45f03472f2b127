#include <algorithm>

#include "collective/algorithms/subgroup.h"

namespace roceway::collective {
namespace {

constexpr std::size_t kLargestGatheredByHost = std::size_t{64} << 10;

Place place_of(const Block& block) noexcept { return {Area::kOutput, block.offset}; }

void add_gathering_ring(Schedule& schedule, Member self, std::span<const Block> blocks) {
  const Placement& placement = self.placement;
  const Block& own = blocks[self.rank];
  for (int round = 0; round < placement.ranks() - 1; ++round) {
    const Tick tick = kRound * round;
    const Block& in = blocks[placement.along_ring(self.rank, -round - 1)];
    const Block& out = blocks[placement.along_ring(self.rank, -round)];
    schedule.receive(tick, placement.along_ring(self.rank, -1), place_of(in), in.size);
    schedule.send(tick, placement.along_ring(self.rank, 1), round == 0 ? kInput : place_of(out),
                  out.size);
  }
  // In place, this copy is from the block to itself. It comes last, as it would otherwise wait for
  // a send of the same tick.
  schedule.copy(kRound * placement.ranks(), place_of(own), kInput, own.size);
}

// The first rank of each host collects its host's blocks. Those ranks run Bruck's algorithm, which
// leaves the blocks in the order of the hosts from their own, and hand the whole to their hosts.
void add_by_host(Schedule& schedule, Member self, std::span<const Block> blocks,
                 std::size_t total) {
  const Placement& placement = self.placement;
  const int host = placement.host_of(self.rank);
  const int hosts = placement.hosts();
  const auto size_of_hosts = [&](int first, int count) {
    std::size_t size = 0;
    for (int i = first; i < first + count; ++i) {
      for (const int rank : placement.members(host + i)) size += blocks[rank].size;
    }
    return size;
  };
  const Subgroup subgroup = Subgroup::of_host(self, 0);
  const bool leads = subgroup.own() == 0;
  const Place all = schedule.reserve(total);
  std::size_t known = blocks[self.rank].size;
  if (leads) {
    schedule.copy(0, all, kInput, known);
    for (const int rank : placement.members(host).subspan(1)) {
      schedule.receive(0, rank, all + known, blocks[rank].size);
      known += blocks[rank].size;
    }
  } else {
    schedule.send(0, subgroup.rank_of(0), kInput, known);
  }
  Tick tick = kRound;
  for (int distance = 1; distance < hosts; distance *= 2, tick += kRound) {
    if (!leads) continue;
    const int count = std::min(distance, hosts - distance);
    const std::size_t arriving = size_of_hosts(distance, count);
    schedule.receive(tick, placement.members(host + distance)[0], all + known, arriving);
    schedule.send(tick, placement.members(host - distance)[0], all, size_of_hosts(0, count));
    known += arriving;
  }
  tick = add_tree(schedule, tick, subgroup, subgroup.size(), radix_within_host(total), all, total);
  Place from = all;
  for (int i = 0; i < hosts; ++i) {
    for (const int rank : placement.members(host + i)) {
      schedule.copy(tick, place_of(blocks[rank]), from, blocks[rank].size);
      from = from + blocks[rank].size;
    }
  }
}

}  // namespace

void add_allgather(Schedule& schedule, Member self, std::span<const Block> blocks) {
  std::size_t total = 0;
  for (const Block& block : blocks) total += block.size;
  if (blocks.size() > 2 &&
      (total <= kLargestGatheredByHost || total < kSmallestRingBlock * blocks.size())) {
    add_by_host(schedule, self, blocks, total);
    return;
  }
  add_gathering_ring(schedule, self, blocks);
}

}  // namespace roceway::collective
