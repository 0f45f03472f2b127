// The cost of one match, by how many others wait.
#include <benchmark/benchmark.h>

#include <vector>

#include "protocol/match/posted_receives.h"
#include "protocol/match/unexpected_messages.h"

namespace roceway::protocol {
namespace {

// Visits every tag below `count`, in an order that neither a list nor a prefetcher gains from.
class Tags {
 public:
  explicit Tags(std::int64_t count) noexcept : count_{static_cast<std::int32_t>(count)} {}
  std::int32_t next() noexcept { return tag_ = (tag_ + kPrimeStep) % count_; }

 private:
  static constexpr std::int32_t kPrimeStep = 7919;
  std::int32_t count_;
  std::int32_t tag_ = 0;
};

// A message finds its receive, which is posted again.
void match_posted(benchmark::State& state, std::int32_t source) {
  PostedReceives posted;
  std::vector<Receive> receives(static_cast<std::size_t>(state.range(0)));
  std::int32_t tag = 0;
  for (Receive& receive : receives) {
    receive.envelope = {0, source, tag++};
    posted.add(receive);
  }
  Tags tags{state.range(0)};
  for ([[maybe_unused]] auto iteration : state) {
    Receive* const receive = posted.find({0, 1, tags.next()});
    if (receive == nullptr) return state.SkipWithError("no receive matched");
    posted.remove(*receive);
    posted.add(*receive);
  }
}

// A receive finds its message, which arrives again.
void match_unexpected(benchmark::State& state, std::int32_t source) {
  UnexpectedMessages unexpected;
  Message message;
  for (std::int32_t tag = 0; tag < state.range(0); ++tag) {
    message.envelope = {0, 1, tag};
    unexpected.add(message);
  }
  Tags tags{state.range(0)};
  for ([[maybe_unused]] auto iteration : state) {
    message.envelope.tag = tags.next();
    const auto id = unexpected.find({0, source, message.envelope.tag});
    if (id == UnexpectedMessages::Id::kNone) return state.SkipWithError("no message matched");
    unexpected.claim(id);
    unexpected.release(id);
    unexpected.add(message);
  }
}

BENCHMARK_CAPTURE(match_posted, exact, 1)->RangeMultiplier(10)->Range(1, 100'000);
BENCHMARK_CAPTURE(match_posted, any_source, kAny)->RangeMultiplier(10)->Range(1, 100'000);
BENCHMARK_CAPTURE(match_unexpected, exact, 1)->RangeMultiplier(10)->Range(1, 100'000);
BENCHMARK_CAPTURE(match_unexpected, any_source, kAny)->RangeMultiplier(10)->Range(1, 100'000);

}  // namespace
}  // namespace roceway::protocol
