#include <algorithm>
#include <utility>

#include "collective/algorithms/algorithms.h"

namespace roceway::collective {
namespace {

// In place, a block leaves from a copy. Those copies take at most this much memory, or one block if
// that is larger.
constexpr std::size_t kMostSetAside = std::size_t{4} << 20;

}  // namespace

// At each tick, the ranks exchange their blocks in pairs whose numbers add up to that tick.
void add_direct_alltoall(Schedule& schedule, Member self, std::span<const Block> in,
                         std::span<const Block> out, bool in_place) {
  const std::size_t ranks = in.size();
  const std::size_t room = in_place ? std::ranges::max(in, {}, &Block::size).size : 0;
  const std::size_t slots =
      std::clamp<std::size_t>(kMostSetAside / std::max<std::size_t>(room, 1), 1, ranks - 1);
  const Place copies = schedule.reserve(slots * room);
  if (slots == ranks - 1) schedule.rule_out_hazards();
  std::size_t exchanges = 0;
  for (Tick tick = 0; tick < ranks; ++tick) {
    const auto peer = static_cast<int>((tick + ranks - self.rank) % ranks);
    if (peer == self.rank) continue;
    Place from{Area::kInput, in[peer].offset};
    if (in_place) {
      const Place copy = copies + exchanges++ % slots * room;
      schedule.copy(tick, copy, std::exchange(from, copy), in[peer].size);
    }
    schedule.send(tick, peer, from, in[peer].size);
    schedule.receive(tick, peer, {Area::kOutput, out[peer].offset}, out[peer].size);
  }
  if (in_place) return;
  schedule.copy(ranks, {Area::kOutput, out[self.rank].offset}, {Area::kInput, in[self.rank].offset},
                in[self.rank].size);
}

}  // namespace roceway::collective
