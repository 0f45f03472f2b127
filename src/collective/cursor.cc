#include "collective/cursor.h"

#include <algorithm>
#include <cassert>
#include <cfenv>
#include <cstring>

namespace roceway::collective {
namespace {

using protocol::rma::memory_at;

// Each thread has its own rounding, and may flush denormals to zero. Timing decides whether the
// program's thread or the keeper reduces, so both do it in the default mode.
class DefaultFloatingPoint {
 public:
  DefaultFloatingPoint() noexcept {
    fegetmode(&before_);
    fesetmode(FE_DFL_MODE);
  }
  DefaultFloatingPoint(const DefaultFloatingPoint&) = delete;
  DefaultFloatingPoint& operator=(const DefaultFloatingPoint&) = delete;
  ~DefaultFloatingPoint() { fesetmode(&before_); }

 private:
  femode_t before_{};
};

}  // namespace

void Cursor::start(const Schedule& schedule, const Areas& areas, Kernel kernel) noexcept {
  steps_ = schedule.steps();
  has_hazards_ = schedule.has_hazards();
  areas_ = areas;
  kernel_ = kernel;
  next_ = 0;
}

std::optional<Cursor::Transfer> Cursor::poll_transfer() {
  for (; next_ != steps_.size() && !must_wait(steps_[next_]); ++next_) {
    const Step& step = steps_[next_];
    if (step.is_transfer()) {
      const bool writes = step.kind == Step::Kind::kReceive;
      const std::uint64_t begin = address(writes ? step.to : step.from);
      ++open_count_;
      if (has_hazards_) open_.push_back({next_, begin, begin + step.extent(), writes});
      return Transfer{next_++, {memory_at(begin), step.extent()}};
    }
    compute(step);
  }
  return std::nullopt;
}

void Cursor::on_finished(std::size_t step) noexcept {
  assert(open_count_ != 0);
  --open_count_;
  if (!has_hazards_) return;
  const auto found = std::ranges::find(open_, step, &Open::step);
  assert(found != open_.end());
  open_.erase(found);
}

bool Cursor::is_in_use(Place place, std::size_t size, bool to_write) const noexcept {
  const std::uint64_t begin = address(place);
  return std::ranges::any_of(open_, [&](const Open& open) {
    return (open.writes || to_write) && begin < open.end && open.begin < begin + size;
  });
}

bool Cursor::must_wait(const Step& step) const noexcept {
  if (open_.empty()) return false;
  return step.tick > steps_[open_.front().step].tick + kWindow ||
         (step.kind != Step::Kind::kSend && is_in_use(step.to, step.bytes(), true)) ||
         (step.kind != Step::Kind::kReceive && is_in_use(step.from, step.extent(), false));
}

void Cursor::compute(const Step& step) const noexcept {
  std::byte* const to = memory_at(address(step.to));
  const std::byte* const from = memory_at(address(step.from));
  if (step.kind == Step::Kind::kReduce) {
    const DefaultFloatingPoint meanwhile;
    kernel_({to, step.size}, from);
    return;
  }
  if (to == from) return;  // MPI_IN_PLACE.
  for (std::size_t i = 0; i < step.count; ++i) {
    std::memcpy(to + i * step.size, from + i * step.stride, step.size);
  }
}

}  // namespace roceway::collective
