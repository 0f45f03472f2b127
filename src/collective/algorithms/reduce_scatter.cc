#include <algorithm>

#include "collective/algorithms/algorithms.h"

namespace roceway::collective {
namespace {

constexpr std::size_t kRingChunk = std::size_t{1} << 20;

// The sum of a block starts after its owner, and grows on its way around. kRound chunks of each
// block travel at a time. Returns the tick by which `result` is whole.
Tick add_summing_ring(Schedule& schedule, Member self, std::size_t element,
                      std::span<const Block> blocks, Place result) {
  const Placement& placement = self.placement;
  const int next = placement.along_ring(self.rank, 1);
  const int previous = placement.along_ring(self.rank, -1);
  const int rounds = placement.ranks() - 1;
  const std::size_t largest = std::ranges::max(blocks, {}, &Block::size).size;
  const std::size_t length = std::min(largest, kRingChunk / element * element);
  // One sum arrives while the previous sum leaves.
  const Place sums = schedule.reserve(2 * kRound * length);
  Tick tick = 0;
  for (std::size_t chunk = 0; chunk * length < largest; ++chunk) {
    const std::size_t start = chunk * length;
    const auto own_part = [&](int round) {
      const Block& block = blocks[placement.along_ring(self.rank, -1 - round)];
      const std::size_t size = std::min(length, block.size - std::min(block.size, start));
      return std::pair{Place{Area::kInput, block.offset} + start, size};
    };
    tick = chunk % kRound + chunk / kRound * kRound * (rounds + 1);
    auto [sum, size] = own_part(0);
    for (int round = 1; round <= rounds; ++round) {
      schedule.send(tick, next, sum, size);
      const auto [addend, arriving] = own_part(round);
      sum = round == rounds ? result + start : sums + (chunk % kRound * 2 + round % 2) * length;
      size = arriving;
      schedule.receive(tick, previous, sum, size);
      tick += kRound;
      schedule.reduce(tick, sum, addend, size);
    }
  }
  return tick;
}

}  // namespace

void add_reduce_scatter(Schedule& schedule, Member self, Operand operand,
                        std::span<const Block> blocks) {
  if (operand.size == 0) return;
  const Block& own = blocks[self.rank];
  if (blocks.size() > 2 && operand.size < kSmallestRingBlock * blocks.size()) {
    const Place all = schedule.reserve(operand.size);
    const Tick tick = add_allreduce(schedule, self, {operand.size, operand.element}, all);
    schedule.copy(tick, kOutput, all + own.offset, own.size);
    return;
  }
  // In place, the result would overwrite input that is yet to be added.
  const Place result = operand.in_place ? schedule.reserve(own.size) : kOutput;
  const Tick tick = add_summing_ring(schedule, self, operand.element, blocks, result);
  schedule.copy(tick, kOutput, result, own.size);
}

}  // namespace roceway::collective
