#include "collective/schedule.h"

#include <algorithm>

namespace roceway::collective {

void Schedule::copy(Tick tick, Place to, Place from, std::size_t size) {
  if (to == from) return;
  if (!steps_.empty()) {
    Step& last = steps_.back();
    if (last.kind == Step::Kind::kCopy && last.tick == tick && last.count == 1 &&
        last.to + last.size == to && last.from + last.size == from) {
      last.size += size;
      return;
    }
  }
  add({Step::Kind::kCopy, 0, tick, to, from, size});
}

void Schedule::seal() {
  // Only a pipeline is out of order, and the sort allocates.
  if (!std::ranges::is_sorted(steps_, {}, &Step::tick)) {
    std::ranges::stable_sort(steps_, {}, &Step::tick);
  }
}

}  // namespace roceway::collective
