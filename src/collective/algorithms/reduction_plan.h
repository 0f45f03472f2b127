// The stages through which each segment of a reduction goes, first within hosts and then between
// them. The plan is the same on every rank.
#pragma once

#include <array>
#include <span>

#include "collective/algorithms/algorithms.h"

namespace roceway::collective {

// Up to `radix` members of a subgroup, whose numbers are `stride` apart, combine what they hold.
struct Stage {
  enum class Kind : std::uint8_t {
    kFold,     // The first member gets the whole result, and the others drop out.
    kSplit,    // Each member gets a share of the result, and goes on with that.
    kExchange  // Each member gets the whole result: more bytes, but no round to return it.
  };

  Kind kind;
  bool across_hosts;
  int radix;
  int stride;
  std::size_t largest;  // The most bytes that one member gets from another.
};

class ReductionPlan {
 public:
  // `rooted` means that only a root wants the result. No stage is then an exchange.
  ReductionPlan(const Placement& placement, Operand operand, bool rooted) noexcept;

  [[nodiscard]] std::size_t segment() const noexcept { return segment_; }
  [[nodiscard]] std::span<const Stage> stages() const noexcept { return {stages_.data(), count_}; }

  // Each stage of a level at least halves a subgroup, and all but one fold of a level do.
  static constexpr std::size_t kMostStages = 64;

 private:
  // Folds subgroups of up to `largest` into their first `core` members, who then share the work.
  void add_level(bool across_hosts, int largest, int core, bool is_last) noexcept;

  std::size_t element_;
  bool rooted_;
  bool only_folds_;
  std::size_t segment_;
  std::size_t share_;  // The most that a member holds after the stages so far.
  std::size_t count_ = 0;
  std::array<Stage, kMostStages> stages_;
};

}  // namespace roceway::collective
