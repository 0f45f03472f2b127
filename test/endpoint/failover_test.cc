// Every kind of operation, both ways, while rails fail and heal.
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>

#include "test/endpoint/fickle_rails.h"

namespace roceway::endpoint {
namespace {

using Kind = Operation::Kind;

// A step of this kind is a message, and then a flush.
constexpr Kind kMessage = Kind::kFlush;

// The operations of one end on the memory of the other. Each write has a place of its own, which
// the target wipes as soon as it may know of the write. So a write that lands twice, or late,
// shows.
class Actor {
 public:
  Actor(Node& own, Node& peer, std::uint64_t seed) : own_{own}, peer_{peer}, random_{seed} {
    peer.on_arrival = [this](Bytes data) { on_message(data); };
    std::copy_n(source_.begin(), kReadable, target_.begin());
  }

  // Returns false when there are no more operations to start.
  bool act() {
    Connection& connection = own_.to(peer_);
    if (steps_.size() == kSteps) return false;
    if (!connection.has_room()) return true;
    Step& step = steps_.emplace_back(Step{this});
    step.kind =
        std::array{kMessage, kMessage, Kind::kWrite, Kind::kWrite, Kind::kRead, Kind::kFetchAdd}.at(
            random_() % 6);
    const std::size_t most = random_() % 6 == 0 ? kReadable : 2 * kSmall;
    step.size = step.kind == Kind::kFetchAdd ? 8 : 1 + random_() % most;
    if (step.kind == kMessage) step.size = 8 + step.size % (kMaxNicMessage - 7);
    if (step.kind == Kind::kWrite && next_place_ + step.size > target_.size())
      step.kind = Kind::kRead;
    if (random_() % 16 == 0) connection.fence();
    const auto done = [](void* self, bool ok) {
      static_cast<Step*>(self)->actor->on_done(*static_cast<Step*>(self), ok);
    };
    const Callback callback{.done = done, .done_argument = &step};
    if (step.kind == kMessage) {
      std::byte* const message =
          connection.reserve(static_cast<std::uint8_t>(step.size), step.size);
      copy_bytes(message, Bytes{source_}.first(step.size));
      Writer{message}.raw(steps_.size() - 1);
      connection.commit(step.size);
      connection.flush(callback);
    } else {
      Operation& operation = prepare(connection, step);
      operation.callback = callback;
      connection.submit(operation);
    }
    return true;
  }

  // Acts as a program that waits for a flag: finds the write, and resets the place.
  void look_for_writes() {
    for (Step& step : steps_) {
      if (step.kind == Kind::kWrite && step.size <= kSmall && !step.seen && step.size >= 8 &&
          std::memcmp(&target_[step.place], source_.data(), step.size) == 0) {
        see_write(step);
      }
    }
  }
  [[nodiscard]] bool finished() const { return ended_ == kSteps; }
  void check_the_end() const {
    EXPECT_EQ(counter(), additions_);
    EXPECT_TRUE(std::all_of(target_.begin() + kFirstPlace, target_.end(),
                            [](std::byte byte) { return byte == std::byte{0}; }));
    const auto is_missing = [](const Step& step) { return step.kind == kMessage && !step.seen; };
    EXPECT_TRUE(std::none_of(steps_.begin(), steps_.end(), is_missing));
  }

 private:
  static constexpr std::size_t kSteps = 60;
  static constexpr std::size_t kSmall = 3000;
  static constexpr std::size_t kReadable = 200'000;
  static constexpr std::size_t kFirstPlace = kReadable + 8;  // After the counter.

  struct Step {
    Actor* actor = nullptr;
    Kind kind = kMessage;
    std::size_t size = 0;
    std::size_t place = 0;
    bool seen = false;
    sim::Data fetched{};
    Registration* registration = nullptr;
  };

  Operation& prepare(Connection& connection, Step& step) {
    MutableBytes local = MutableBytes{source_}.first(step.size);
    step.registration = source_key_;
    if (step.kind == Kind::kWrite) {
      step.place = std::exchange(next_place_, next_place_ + step.size);
    } else {
      step.place = step.kind == Kind::kRead ? 0 : kReadable;
      step.fetched.resize(step.size);
      local = step.fetched;
      step.registration = own_.memory.add(local, device::Access::kLocalWrite);
    }
    Operation& operation = *connection.prepare(step.kind, local, step.registration);
    operation.key = target_key_->pack();
    operation.remote_address = address_of(target_.data()) + step.place;
    operation.operand = 1;
    return operation;
  }

  [[nodiscard]] std::uint64_t counter() const {
    return Reader{Bytes{target_}.subspan(kReadable)}.raw<std::uint64_t>();
  }

  void see_write(Step& step) {
    if (step.kind != Kind::kWrite || std::exchange(step.seen, true)) return;
    const MutableBytes place = MutableBytes{target_}.subspan(step.place, step.size);
    EXPECT_EQ(std::memcmp(place.data(), source_.data(), step.size), 0);
    std::memset(place.data(), 0, place.size());
  }

  void on_message(Bytes data) {
    const auto index = Reader{data}.raw<std::size_t>();
    ASSERT_LT(index, steps_.size());
    for (Step& earlier : steps_) {
      if (&earlier == &steps_[index]) break;
      EXPECT_TRUE(earlier.kind != kMessage || earlier.seen);
      see_write(earlier);
    }
    EXPECT_FALSE(std::exchange(steps_[index].seen, true));
    ASSERT_EQ(data.size(), steps_[index].size);
    EXPECT_EQ(std::memcmp(data.data() + 8, source_.data() + 8, data.size() - 8), 0);
  }

  void on_done(Step& step, bool ok) {
    EXPECT_TRUE(ok);
    EXPECT_EQ(&step, &steps_[ended_++]);
    see_write(step);
    if (step.fetched.empty()) return;
    if (step.kind == Kind::kRead) {
      EXPECT_EQ(std::memcmp(step.fetched.data(), source_.data(), step.size), 0);
    } else {
      EXPECT_EQ(Reader{step.fetched}.raw<std::uint64_t>(), additions_++);
    }
    own_.memory.remove(*step.registration);
    step.fetched = {};
  }

  Node& own_;
  Node& peer_;
  std::mt19937_64 random_;
  sim::Data source_ = sim::pattern(kReadable, 1);
  sim::Data target_ = sim::Data(4 * kReadable);
  Registration* source_key_ = own_.memory.add(source_, device::Access::kNone);
  Registration* target_key_ = peer_.memory.add(target_, device::Access::kAll);
  std::deque<Step> steps_;
  std::size_t next_place_ = kFirstPlace;
  std::size_t ended_ = 0;
  std::uint64_t additions_ = 0;
};

void run_schedules(std::uint64_t count, bool with_nics) {
  std::uint64_t replays = 0;
  std::uint64_t failovers = 0;
  std::uint64_t striped = 0;
  sim::for_seeds(schedule_count(count), [&](std::uint64_t seed) {
    const sim::Faults faults = seed % 4 == 0 ? sim::Faults{0.02, 0.02, 0.02} : sim::Faults{};
    Pair pair{{.seed = seed, .faults = faults, .mtu = 4096},
              1 + static_cast<unsigned>(seed % 5 + 1) / 2 % 3,
              with_nics};
    pair.use(seed % 7 == 0   ? EndpointUse::kUd
             : seed % 2 == 0 ? EndpointUse::kRc
                             : EndpointUse::kAuto);
    const FickleRails rails{pair.net, seed};
    Actor there{pair.a, pair.b, seed};
    Actor back{pair.b, pair.a, ~seed};
    for (bool more = true; more && pair.a.failures.empty() && pair.b.failures.empty();) {
      more = there.act();
      more = back.act() || more;
      there.look_for_writes();
      back.look_for_writes();
      pair.b.computing = pair.net.generator()() % 8 == 0;
      pair.net.run_for(1us * (1 << pair.net.generator()() % 17));
    }
    pair.b.computing = false;
    EXPECT_TRUE(pair.net.run_until([&] { return there.finished() && back.finished(); }, 18s));
    pair.net.run_for(3s);
    for (const Node* const node : {&pair.a, &pair.b}) {
      EXPECT_TRUE(node->failures.empty()) << node->failures.front();
      replays += node->host.counters.replays.value();
      failovers += node->host.counters.failovers.value();
      striped += node->host.counters.bytes_striped.value();
    }
    there.check_the_end();
    back.check_the_end();
  });
  EXPECT_TRUE(replays != 0 && failovers != 0 && striped != 0);
  testing::Test::RecordProperty("failovers", std::to_string(failovers));
  testing::Test::RecordProperty("replays", std::to_string(replays));
}

TEST(Failover, LosesDoublesAndReordersNoOperation) { run_schedules(40, false); }

TEST(Failover, LosesDoublesAndReordersNoOperationOnNics) { run_schedules(40, true); }

}  // namespace
}  // namespace roceway::endpoint
