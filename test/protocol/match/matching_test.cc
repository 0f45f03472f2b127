// The two queues of MPI's matching.
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <list>

#include "protocol/match/posted_receives.h"
#include "protocol/match/unexpected_messages.h"
#include "test/sim/support.h"

namespace roceway::protocol {
namespace {

using Id = UnexpectedMessages::Id;

// The standard's rule, written down apart from the code that is tested.
bool matches(const Envelope& pattern, const Envelope& message) {
  return pattern.context == message.context &&
         (pattern.source == kAny || pattern.source == message.source) &&
         (pattern.tag == kAny ? message.tag >= 0 : pattern.tag == message.tag);
}

// Few values make long queues, and many make the tables grow and collide.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : generator_{seed}, values_{seed % 2 == 0 ? 3 : 20} {}

  int below(int limit) { return static_cast<int>(generator_() % static_cast<unsigned>(limit)); }
  Envelope message() {
    return {static_cast<std::uint32_t>(below(2)), below(values_),
            below(5) == 0 ? -2 - below(2) : below(values_)};
  }
  Envelope pattern() {
    const Envelope exact = message();
    return {exact.context, below(6) == 0 ? kAny : exact.source, below(6) == 0 ? kAny : exact.tag};
  }

 private:
  std::mt19937_64 generator_;
  int values_;
};

TEST(PostedReceives, MatchesAsAListWouldWithWildcardsAndCancels) {
  sim::for_seeds(10, [](std::uint64_t seed) {
    Dice dice{seed};
    PostedReceives posted;
    std::list<Receive> model;
    for (int step = 0; step < 4000; ++step) {
      auto leaving = model.end();
      if (dice.below(10) < (step < 2000 ? 6 : 2)) {
        model.emplace_back().envelope = dice.pattern();
        posted.add(model.back());
      } else if (dice.below(4) == 0 && !model.empty()) {
        leaving = std::next(model.begin(), dice.below(static_cast<int>(model.size())));
      } else {
        const Envelope message = dice.message();
        leaving = std::find_if(model.begin(), model.end(),
                               [&](const Receive& r) { return matches(r.envelope, message); });
        ASSERT_EQ(posted.find(message), leaving != model.end() ? &*leaving : nullptr) << step;
      }
      if (leaving != model.end()) {
        posted.remove(*leaving);
        model.erase(leaving);
      }
      ASSERT_EQ(posted.has_any_source(),
                std::any_of(model.begin(), model.end(),
                            [](const Receive& r) { return r.envelope.source == kAny; }));
    }
  });
}

Message message_of(const Envelope& envelope, std::uint32_t number) {
  Message message;
  message.envelope = envelope;
  message.handle = number;
  return message;
}

TEST(UnexpectedMessages, MatchesAsAListWouldWithWildcardsProbesAndClaims) {
  sim::for_seeds(10, [](std::uint64_t seed) {
    Dice dice{seed};
    UnexpectedMessages unexpected;
    std::list<Message> model;
    std::deque<std::pair<Id, std::uint32_t>> claimed;
    for (std::uint32_t step = 0; step < 4000; ++step) {
      if (dice.below(10) < (step < 2000 ? 6 : 2)) {
        unexpected.add(model.emplace_back(message_of(dice.message(), step)));
        continue;
      }
      const Envelope pattern = dice.pattern();
      const auto oldest = std::find_if(model.begin(), model.end(), [&](const Message& message) {
        return matches(pattern, message.envelope);
      });
      const Id id = unexpected.find(pattern);
      ASSERT_EQ(id == Id::kNone, oldest == model.end()) << step;
      if (id == Id::kNone) continue;
      ASSERT_EQ(unexpected[id].handle, oldest->handle) << step;
      if (dice.below(4) == 0) continue;
      unexpected.claim(id);
      claimed.emplace_back(id, oldest->handle);
      model.erase(oldest);
      for (; !claimed.empty() && dice.below(3) != 0; claimed.pop_front()) {
        ASSERT_EQ(unexpected[claimed.front().first].handle, claimed.front().second) << step;
        unexpected.release(claimed.front().first);
      }
    }
  });
}

TEST(UnexpectedMessages, TakesAtMost128BytesEachWithDistinctTags) {
  UnexpectedMessages unexpected;
  for (std::int32_t count = 1; count <= 200'000; ++count) {
    unexpected.add(message_of({0, count % 64, count}, 0));
    if (count >= 5000) {
      ASSERT_LE(unexpected.memory(), 128 * static_cast<std::size_t>(count));
    }
  }
}

struct CountingNodes {
  using Ref = Receive*;
  [[nodiscard]] QueueLinks<Ref>& links(Ref receive) const noexcept {
    ++*touches;
    return receive->links;
  }
  [[nodiscard]] const Envelope& key(Ref receive) const noexcept {
    ++*touches;
    return receive->envelope;
  }
  std::size_t* touches;
};

// The mean number of times that an element is looked at for one post and its match, newest first.
double touches_per_match(std::int32_t count, Envelope (*envelope)(std::int32_t)) {
  std::size_t touches = 0;
  KeyedQueues<CountingNodes> queues{{&touches}};
  std::vector<Receive> receives(static_cast<std::size_t>(count));
  for (std::int32_t i = 0; Receive & receive : receives) {
    receive.envelope = envelope(i++);
    queues.push_back(&receive);
  }
  for (std::int32_t i = count; i-- > 0;) queues.remove(queues.front(envelope(i)));
  EXPECT_TRUE(queues.empty());
  return static_cast<double>(touches) / count;
}

TEST(KeyedQueues, WorkPerMatchDoesNotGrowWithTheNumberPosted) {
  using Make = Envelope (*)(std::int32_t);
  const Make by_tag = [](std::int32_t i) { return Envelope{0, 0, i}; };
  const Make by_spaced_tag = [](std::int32_t i) { return Envelope{0, 0, i << 14}; };
  const Make by_source = [](std::int32_t i) { return Envelope{0, i, 0}; };
  const Make by_context = [](std::int32_t i) { return Envelope{static_cast<unsigned>(i), 0, 0}; };
  const Make all_alike = [](std::int32_t /*i*/) { return Envelope{}; };
  for (const Make make : {by_tag, by_spaced_tag, by_source, by_context, all_alike}) {
    // The last count fills the table to the brim.
    for (const std::int32_t count : {100, 5000, 49'152}) {
      EXPECT_LT(touches_per_match(count, make), 30) << count;
    }
  }
}

}  // namespace
}  // namespace roceway::protocol
