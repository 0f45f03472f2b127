// Allreduce, reduce and barrier. A segment goes down the plan's stages, and its result comes back
// up through them.
#include <algorithm>

#include "collective/algorithms/reduction_plan.h"
#include "collective/algorithms/subgroup.h"

namespace roceway::collective {
namespace {

// Bytes of a segment.
struct Range {
  std::size_t start;
  std::size_t size;
};

// The members that meet at a stage.
struct Group {
  Group(const Subgroup& whole, const Stage& stage) noexcept
      : subgroup{whole},
        stride{stage.stride},
        own{subgroup.own() / stride % stage.radix},
        first{subgroup.own() - own * stride},
        size{std::min(stage.radix, (subgroup.size() - first + stride - 1) / stride)} {}

  [[nodiscard]] int rank_of(int member) const noexcept {
    return subgroup.rank_of(first + member * stride);
  }
  // Each member starts with the member after it, so that they do not all send to the same one at
  // once.
  template <typename Visit>
  void for_others(Visit visit) const {
    for (int i = 1; i < size; ++i) visit((own + i) % size);
  }

  const Subgroup& subgroup;
  int stride;
  int own;
  int first;
  int size;
};

class Reduction {
 public:
  Reduction(Schedule& schedule, Member self, Operand operand, int root, bool rooted) noexcept
      : schedule_{schedule},
        operand_{operand},
        rooted_{rooted},
        plan_{self.placement, operand, rooted},
        host_{Subgroup::of_host(self, root)},
        hosts_{Subgroup::across_hosts(self, root, host_.own())} {}

  // A rank with no use for the result works in scratch memory. Returns the last tick.
  Tick add(Place input, const Place* result);

 private:
  // Returns whether this rank ends with the result for `range`. What the rank holds now is at
  // `held`.
  bool descend(std::size_t number, Range range, Place held);
  bool fold(std::size_t number, const Group& group, Range range, Place held);
  bool split(std::size_t number, const Group& group, Range range, Place held);
  // Combines what the group holds of `range` into the work area. This rank's own operand is the one
  // at `position`, and the others follow it around the group.
  void combine(std::size_t number, const Group& group, Range range, Place held, int position);

  [[nodiscard]] int cheapest_position(Place held) const noexcept { return held == work_ ? 0 : 1; }
  [[nodiscard]] Tick down(std::size_t number) const noexcept { return segment_ + kRound * number; }
  [[nodiscard]] Tick up(std::size_t number) const noexcept {
    return down(2 * plan_.stages().size() - 1 - number);
  }

  Schedule& schedule_;
  Operand operand_;
  bool rooted_;
  ReductionPlan plan_;
  Subgroup host_;
  Subgroup hosts_;
  // The next three members describe the segment that is being added.
  std::size_t segment_ = 0;
  Place work_;
  Place arrivals_;  // For each stage in turn, room for a message from each member.
};

Tick Reduction::add(Place input, const Place* result) {
  const std::size_t length = plan_.segment();
  const std::size_t segments = (operand_.size + length - 1) / length;
  std::size_t room = 0;
  for (const Stage& stage : plan_.stages()) room += stage.largest * stage.radix;
  // Memory is used again by the first segment that comes after its last use.
  const std::size_t lifetime = 2 * kRound * plan_.stages().size();
  const Place arrivals = schedule_.reserve(room * std::min(segments, kRound));
  const Place works =
      schedule_.reserve(result != nullptr ? 0 : length * std::min(segments, lifetime));
  for (segment_ = 0; segment_ < segments; ++segment_) {
    const std::size_t start = segment_ * length;
    work_ = result != nullptr ? *result + start : works + segment_ % lifetime * length;
    arrivals_ = arrivals + segment_ % kRound * room;
    descend(0, {0, std::min(length, operand_.size - start)}, input + start);
  }
  return segments + lifetime;
}

bool Reduction::descend(std::size_t number, Range range, Place held) {
  if (number == plan_.stages().size()) return true;
  const Stage& stage = plan_.stages()[number];
  const Group group{stage.across_hosts ? hosts_ : host_, stage};
  if (stage.kind == Stage::Kind::kFold) return fold(number, group, range, held);
  if (stage.kind == Stage::Kind::kSplit) return split(number, group, range, held);
  group.for_others([&](int other) {
    schedule_.send(down(number), group.rank_of(other), held + range.start, range.size);
  });
  // All members combine in one order, as the minimum of 0.0 and -0.0 depends on it.
  combine(number, group, range, held, group.own);
  return descend(number + 1, range, work_);
}

bool Reduction::fold(std::size_t number, const Group& group, Range range, Place held) {
  if (group.own != 0) {
    schedule_.send(down(number), group.rank_of(0), held + range.start, range.size);
    if (!rooted_) schedule_.receive(up(number), group.rank_of(0), work_ + range.start, range.size);
    return !rooted_;
  }
  combine(number, group, range, held, cheapest_position(held));
  const bool has_result = descend(number + 1, range, group.size > 1 ? work_ : held);
  if (rooted_) return has_result;
  group.for_others([&](int other) {
    schedule_.send(up(number), group.rank_of(other), work_ + range.start, range.size);
  });
  return true;
}

bool Reduction::split(std::size_t number, const Group& group, Range range, Place held) {
  const auto share = [&, elements = range.size / operand_.element](int member) {
    const std::size_t start = elements * member / group.size * operand_.element;
    const std::size_t end = elements * (member + 1) / group.size * operand_.element;
    return Range{range.start + start, end - start};
  };
  const Range own = share(group.own);
  group.for_others([&](int other) {
    const Range theirs = share(other);
    schedule_.send(down(number), group.rank_of(other), held + theirs.start, theirs.size);
  });
  combine(number, group, own, held, cheapest_position(held));
  if (!descend(number + 1, own, work_)) return false;
  const auto wants_result = [&](int member) { return !rooted_ || member == 0; };
  group.for_others([&](int other) {
    const int rank = group.rank_of(other);
    const Range theirs = share(other);
    if (wants_result(group.own))
      schedule_.receive(up(number), rank, work_ + theirs.start, theirs.size);
    if (wants_result(other)) schedule_.send(up(number), rank, work_ + own.start, own.size);
  });
  return wants_result(group.own);
}

void Reduction::combine(std::size_t number, const Group& group, Range range, Place held,
                        int position) {
  if (group.size == 1) return;
  Place arrivals = arrivals_;
  for (const Stage& stage : plan_.stages().first(number)) {
    arrivals = arrivals + stage.largest * stage.radix;
  }
  const Place work = work_ + range.start;
  // The first operand arrives where the result belongs, unless this rank's own is there.
  const auto operand = [&](int at) {
    if (at == position) return held + range.start;
    return at == 0 && held != work_ ? work : arrivals + at * plan_.stages()[number].largest;
  };
  for (int at = 0; at < group.size; ++at) {
    if (at == position) continue;
    const int member = (group.own + at - position + group.size) % group.size;
    schedule_.receive(down(number), group.rank_of(member), operand(at), range.size);
  }
  const Tick tick = down(number + 1);
  const Place sum = position == 0 ? work : operand(0);
  schedule_.copy(tick, sum, operand(0), range.size);
  for (int at = 1; at < group.size; ++at) schedule_.reduce(tick, sum, operand(at), range.size);
  schedule_.copy(tick, work, sum, range.size);
}

}  // namespace

Tick add_allreduce(Schedule& schedule, Member self, Operand operand, Place result) {
  if (operand.size == 0) return 0;
  return Reduction{schedule, self, operand, 0, false}.add(operand.in_place ? kOutput : kInput,
                                                          &result);
}

void add_reduce(Schedule& schedule, Member self, Operand operand, int root) {
  if (operand.size == 0) return;
  Reduction{schedule, self, operand, root, true}.add(operand.in_place ? kOutput : kInput,
                                                     self.rank == root ? &kOutput : nullptr);
}

void add_barrier(Schedule& schedule, Member self) {
  const Place token = schedule.reserve(1);
  Reduction{schedule, self, {1, 1}, 0, false}.add(token, &token);
}

}  // namespace roceway::collective
