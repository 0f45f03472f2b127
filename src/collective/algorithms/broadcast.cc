#include <algorithm>
#include <bit>

#include "collective/algorithms/subgroup.h"

namespace roceway::collective {
namespace {

constexpr std::size_t kBroadcastSegment = std::size_t{256} << 10;

// Every host passes each segment on to the next `fanout`: 1 is a chain, and 2 a binary tree.
Tick add_relay(Schedule& schedule, Tick tick, const Subgroup& subgroup, int fanout, Place data,
               std::size_t size) {
  const auto arrival = [&](int member) {
    const auto number = static_cast<unsigned>(member);
    return tick + kRound * (fanout == 1 ? number : std::bit_width(number + 1) - 1);
  };
  const int own = subgroup.own();
  if (own != 0) {
    schedule.receive(arrival(own) - kRound, subgroup.rank_of((own - 1) / fanout), data, size);
  }
  for (int child = own * fanout + 1; child <= (own + 1) * fanout && child < subgroup.size();
       ++child) {
    schedule.send(arrival(own), subgroup.rank_of(child), data, size);
  }
  return arrival(own);
}

// Each segment has a leader on each host, by turns, so that all of a host's ranks move packets.
void add_pipeline(Schedule& schedule, Member self, Place data, std::size_t size, int root) {
  const Placement& placement = self.placement;
  const int most = placement.most_on_a_host();
  const int radix = radix_within_host(0);  // The receivers read, so a sender has little to do.
  const std::size_t segments = (size + kBroadcastSegment - 1) / kBroadcastSegment;
  // A chain loads each link once and not twice, but takes longer to fill.
  const int fanout = segments >= static_cast<std::size_t>(placement.hosts()) ? 1 : 2;
  const bool beside_root = placement.host_of(self.rank) == placement.host_of(root);
  for (std::size_t segment = 0; segment < segments; ++segment) {
    const std::size_t start = segment * kBroadcastSegment;
    const std::size_t length = std::min(kBroadcastSegment, size - start);
    const int index = static_cast<int>(segment % static_cast<std::size_t>(most));
    const Subgroup leaders = Subgroup::across_hosts(self, root, index);
    const bool leads = leaders.rank_of(leaders.own()) == self.rank;
    // Only the root's host takes the steps of this tree, and only a leader those of the relay. But
    // all ranks count the ticks.
    Tick tick = add_tree(schedule, segment, Subgroup::of_host(self, root), most, radix,
                         data + start, beside_root ? length : 0);
    tick = add_relay(schedule, tick, leaders, fanout, data + start, leads ? length : 0);
    if (!beside_root) {
      add_tree(schedule, tick, Subgroup::of_host(self, root, index), most, radix, data + start,
               length);
    }
  }
}

}  // namespace

Tick add_tree(Schedule& schedule, Tick tick, const Subgroup& subgroup, int largest, int radix,
              Place data, std::size_t size) {
  int span = 1;
  while (span < largest) span *= radix;
  const int own = subgroup.own();
  for (int stride = span / radix; stride != 0; span = stride, stride /= radix, tick += kRound) {
    if (own % span == 0) {
      for (int child = own + stride; child < std::min(own + span, subgroup.size());
           child += stride) {
        schedule.send(tick, subgroup.rank_of(child), data, size);
      }
    } else if (own % stride == 0) {
      schedule.receive(tick, subgroup.rank_of(own - own % span), data, size);
    }
  }
  return tick;
}

void add_broadcast(Schedule& schedule, Member self, std::size_t size, int root) {
  const Placement& placement = self.placement;
  const Place data = self.rank == root ? kInput : kOutput;
  if (size > kBroadcastSegment && placement.ranks() > 2) {
    add_pipeline(schedule, self, data, size, root);
    return;
  }
  const Subgroup host = Subgroup::of_host(self, root);
  const Tick tick = add_tree(schedule, 0, Subgroup::across_hosts(self, root, 0), placement.hosts(),
                             2, data, host.own() == 0 ? size : 0);
  add_tree(schedule, tick, host, placement.most_on_a_host(), radix_within_host(size), data, size);
}

}  // namespace roceway::collective
