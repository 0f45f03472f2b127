// Messages between workers that all stay alive.
#include <gtest/gtest.h>

#include <algorithm>

#include "test/protocol/cluster.h"

namespace roceway::protocol {
namespace {

using sim::Data;
using sim::for_seeds;
using sim::pattern;

constexpr std::size_t kEagerLimit = std::size_t{128} << 10;

Settings with_eager_memory(std::size_t bytes) {
  Settings settings;
  settings.eager_memory = bytes;
  return settings;
}

// Which of eager, read and pipeline carried a message.
std::string protocol_of(std::size_t size, Mode sender, Mode receiver) {
  Cluster job{2, {.faults = sim::kAllFaults}};
  job[0].send(job[1], 5, pattern(size, 1), sender);
  const auto& receive = job[1].receive(&job[0], 5, size, receiver);
  EXPECT_TRUE(job.wait_all());
  EXPECT_TRUE(receive.data == pattern(size, 1));
  EXPECT_EQ(job[0].count(&Counters::sends_network), 1U);
  return std::string(job[0].count(&Counters::sends_eager), 'e') +
         std::string(job[0].count(&Counters::sends_read), 'r') +
         std::string(job[0].count(&Counters::sends_pipeline), 'p');
}

TEST(Worker, SendsEagerlyUpToTheLimit) {
  EXPECT_EQ(protocol_of(0, {}, {}), "e");
  EXPECT_EQ(protocol_of(kEagerLimit, {}, {}), "e");
  EXPECT_EQ(protocol_of(32'768, {.packed = true, .synchronous = true}, {.packed = true}), "e");
}

TEST(Worker, ReadsLargeContiguousMessages) {
  EXPECT_EQ(protocol_of(kEagerLimit + 1, {}, {}), "r");
  EXPECT_EQ(protocol_of(2'500'000, {}, {}), "r");
}

TEST(Worker, PipelinesLargeMessagesThatEitherSidePacks) {
  EXPECT_EQ(protocol_of(700'001, {.packed = true}, {}), "p");
  EXPECT_EQ(protocol_of(kEagerLimit + 1, {}, {.packed = true}), "p");
}

// Each pair of ranks has a stream of messages, which the receiver takes in order and in any way.
class RandomTraffic {
 public:
  explicit RandomTraffic(Cluster& job) : job_{job} {}

  void step() {
    Rank& from = job_[below(job_.ranks.size())];
    Rank& to = job_[below(job_.ranks.size())];
    Stream& stream = streams_[{&from, &to}];
    if (stream.messages.size() == std::max(stream.sent, stream.received)) {
      constexpr std::array<std::size_t, 6> kLimits{30, 300, 300, 3000, 40'000, 300'000};
      stream.messages.push_back({static_cast<std::int32_t>(below(4) == 0 ? -5 : below(3)),
                                 pattern(below(kLimits[below(kLimits.size())]), below(1000))});
    }
    if (below(2) == 0) {
      send(from, to, stream);
    } else {
      receive(from, to, stream);
    }
    if (below(4) == 0) job_.net.run_for(below(100) * 1us);
  }

  void finish() {
    for (auto& [ends, stream] : streams_) {
      while (stream.sent < stream.messages.size()) send(*ends.first, *ends.second, stream);
      while (stream.received < stream.messages.size()) receive(*ends.first, *ends.second, stream);
    }
    ASSERT_TRUE(job_.wait_all());
    for (const auto& [ends, stream] : streams_) {
      for (const Planned& message : stream.messages) verify(message, *ends.first);
    }
  }

 private:
  struct Planned {
    std::int32_t tag;
    Data data;
    const Buffered<Receive>* receive = nullptr;
  };
  struct Stream {
    std::vector<Planned> messages;
    std::size_t sent = 0;
    std::size_t received = 0;
  };
  struct ByNumber {
    using Ends = std::pair<Rank*, Rank*>;
    bool operator()(const Ends& a, const Ends& b) const {
      return std::pair{a.first->number, a.second->number} <
             std::pair{b.first->number, b.second->number};
    }
  };

  std::size_t below(std::size_t limit) { return job_.net.generator()() % limit; }
  Mode any_mode() { return {below(3) == 0, below(5) == 0, below(2) == 0}; }

  void send(Rank& from, Rank& to, Stream& stream) {
    const Planned& message = stream.messages[stream.sent++];
    auto& request = from.send(to, message.tag, message.data, any_mode());
    if (request.finished) std::ranges::fill(request.data, std::byte{0xee});
  }

  void receive(Rank& from, Rank& to, Stream& stream) {
    Planned& message = stream.messages[stream.received++];
    const std::size_t size = message.data.size();
    const std::size_t room = below(5) == 0 ? below(size + 1) * below(2) : size + below(20);
    const std::int32_t tag = message.tag >= 0 && below(2) == 0 ? kAny : message.tag;
    const bool claim = below(2) == 0;
    const std::optional<Found> found = to.probe(&from, tag, claim);
    if (found) {
      EXPECT_EQ(found->size, size);
      EXPECT_EQ(found->envelope.tag, message.tag);
    }
    message.receive = found && claim ? &to.receive(found->id, room, any_mode())
                                     : &to.receive(&from, tag, room, any_mode());
  }

  static void verify(const Planned& message, const Rank& from) {
    const Buffered<Receive>& receive = *message.receive;
    ASSERT_TRUE((receive.envelope == Envelope{0, from.number, message.tag}));
    ASSERT_EQ(receive.message_size, message.data.size());
    ASSERT_EQ(receive.to_move, std::min(message.data.size(), receive.data.size()));
    Data expected = message.data;
    expected.resize(receive.data.size());
    ASSERT_TRUE(receive.data == expected);
  }

  Cluster& job_;
  std::map<ByNumber::Ends, Stream, ByNumber> streams_;
};

TEST(Worker, DeliversRandomTrafficIntactAndInOrderUnderAllFaults) {
  for_seeds(8, [](std::uint64_t seed) {
    const bool tight = seed % 2 == 0;
    Settings settings = tight ? with_eager_memory(128 << 10) : Settings{};
    if (tight) settings.read_budget = 64 << 10;
    Cluster job{3, {.seed = seed, .faults = sim::kAllFaults}, settings};
    job.add_job();
    job[seed % 4].computing = true;
    RandomTraffic traffic{job};
    for (int i = 0; i < 1000; ++i) traffic.step();
    traffic.finish();
    job.net.run_for(5s);
    for (const Rank& rank : job.ranks) {
      EXPECT_TRUE(rank.fatal.empty()) << rank.fatal.front();
      EXPECT_EQ(rank.count(&Counters::unexpected_messages), 0U);
      EXPECT_EQ(rank.count(&Counters::unexpected_bytes), 0U);
      std::uint64_t carried = 0;
      for (const auto by :
           {&Counters::sends_eager, &Counters::sends_read, &Counters::sends_pipeline}) {
        EXPECT_GT(rank.count(by), 0U);
        carried += rank.count(by);
      }
      EXPECT_EQ(carried, rank.sends.size());
    }
  });
}

TEST(Worker, ASynchronousSendWaitsForItsReceiveAndNotForAProbe) {
  for (const std::size_t size : {0, 1000, 100'000}) {
    Cluster job{2};
    const Send& send = job[0].send(job[1], 5, pattern(size, 1), {.synchronous = true});
    EXPECT_FALSE(job.wait(send, 1s));
    EXPECT_EQ(job[1].probe(nullptr, kAny, false).value().size, size);
    EXPECT_FALSE(job.wait(send, 1s));
    job[1].receive(nullptr, kAny, size);
    EXPECT_TRUE(job.wait(send, 100ms));
  }
}

TEST(Worker, ACancelledReceiveLeavesItsMessageToTheNext) {
  Cluster job{2};
  auto& first = job[1].receive(&job[0], 5, 8);
  auto& second = job[1].receive(nullptr, kAny, 8);
  EXPECT_TRUE(job[1].worker->cancel(first));
  job[0].send(job[1], 5, pattern(8, 1));
  ASSERT_TRUE(job.wait(second));
  EXPECT_FALSE(job[1].worker->cancel(second));
  EXPECT_TRUE(first.data == Data(8) && second.data == pattern(8, 1));
}

TEST(Worker, DroppingAContextLetsItsSendersFinish) {
  Cluster job{2};
  job[0].send(job[1], 1, pattern(5000, 1), {.synchronous = true});
  job[0].send(job[1], 2, pattern(100'000, 1));
  job.net.run_for(100ms);
  job[1].worker->drop_context(0);
  EXPECT_TRUE(job.wait_all());
  EXPECT_EQ(job[1].count(&Counters::unexpected_messages), 0U);
  EXPECT_EQ(job[1].count(&Counters::unexpected_bytes), 0U);
}

TEST(Worker, HoldsNoMoreThanItsEagerMemoryHoweverFarSendersRunAhead) {
  constexpr std::size_t kMemory = 1 << 20;
  constexpr std::size_t kSize = 4000;
  constexpr std::int32_t kEach = 100;
  Cluster job{17, {}, with_eager_memory(kMemory)};
  for (std::int32_t tag = 0; tag < kEach; ++tag) {
    for (std::size_t from = 1; from < job.ranks.size(); ++from) {
      job[from].send(job[0], tag, pattern(kSize, from * kEach + tag));
    }
    job.net.run_for(50us);
  }
  job.net.run_for(1s);
  EXPECT_EQ(job[0].count(&Counters::unexpected_messages), 16U * kEach);
  for (std::int32_t i = 0; i < 16 * kEach; ++i) job[0].receive(nullptr, kAny, kSize);
  ASSERT_TRUE(job.wait_all());
  EXPECT_LE(job[0].count(&Counters::unexpected_bytes_peak), kMemory);
  EXPECT_GT(job[0].count(&Counters::unexpected_bytes_peak), kMemory / 2);
  for (const auto& receive : job[0].receives) {
    const Envelope& from = receive.envelope;
    ASSERT_TRUE(receive.data == pattern(kSize, from.source * kEach + from.tag));
  }
}

TEST(Worker, ASenderWhoseReceiverKeepsUpNeverRunsOutOfCredit) {
  Cluster job{2, {}, with_eager_memory(256 << 10)};
  for (int i = 0; i < 500; ++i) {
    job[0].send(job[1], 0, pattern(2000, 1));
    ASSERT_TRUE(job.wait(job[1].receive(&job[0], 0, 2000)));
  }
  EXPECT_EQ(job[0].count(&Counters::credit_stalls), 0U);
}

TEST(Worker, PendingSendsNeverBlockTheOneThatIsAwaited) {
  Settings settings = with_eager_memory(64 << 10);
  settings.eager_limit = 100;
  Cluster job{2, {}, settings};
  // There are more sends of the largest size than may be registered at once.
  for (int i = 0; i < 20'000; ++i) {
    for (const std::size_t size : {8, 100, 101}) job[0].send(job[1], 1, Data(size));
  }
  for (const std::size_t size : {8, 100, 100'000}) {
    job[0].send(job[1], 2, pattern(size, 2));
    const auto& receive = job[1].receive(&job[0], 2, size);
    ASSERT_TRUE(job.wait(receive)) << size;
    EXPECT_TRUE(receive.data == pattern(size, 2));
  }
  EXPECT_EQ(job[1].count(&Counters::unexpected_messages), 60'000U);
}

void expect_head_to_head_to_pass(Cluster& cluster, Rank& a, Rank& b, std::size_t size) {
  for (auto [from, to] : {std::pair{&a, &b}, std::pair{&b, &a}}) {
    auto& send = from->send(*to, 1, pattern(size, 1), {.blocking = true});
    ASSERT_TRUE(cluster.wait(send));
    std::ranges::fill(send.data, std::byte{0});
  }
  a.receive(&b, 1, size);
  b.receive(&a, 1, size);
  ASSERT_TRUE(cluster.wait_all());
  EXPECT_TRUE(a.receives.back().data == pattern(size, 1));
  EXPECT_TRUE(b.receives.back().data == pattern(size, 1));
}

TEST(Worker, TwoRanksWithoutCreditMayBothSendFirst) {
  Cluster job{2, {}, with_eager_memory(64 << 10)};
  expect_head_to_head_to_pass(job, job[0], job[1], kEagerLimit);
  for (const Rank& rank : job.ranks) EXPECT_EQ(rank.count(&Counters::credit_stalls), 1U);
}

TEST(Worker, RanksOfTwoJobsMayBothSendFirst) {
  for (const std::size_t size : {0, 24, 25, 32'768, 65'536}) {
    Cluster cluster{1};
    expect_head_to_head_to_pass(cluster, cluster[0], cluster.add_job(), size);
  }
}

TEST(Worker, ABurstSharesPacketsAndGetsOutByTheKeeperAlone) {
  Cluster job{2};
  job.introduce(job[0], job[1]);
  job[0].computing = true;
  const std::uint64_t before = job[0].count(&Counters::packets_sent);
  for (int i = 0; i < 64; ++i) {
    job[0].send(job[1], 1, pattern(8, i));
    job[1].receive(&job[0], 1, 8);
  }
  ASSERT_TRUE(job.wait_all(1ms));
  EXPECT_EQ(job[0].count(&Counters::sends_batched), 63U);
  EXPECT_LE(job[0].count(&Counters::packets_sent) - before, 3U);
  for (int i = 0; i < 64; ++i) EXPECT_TRUE(job[1].receives[1 + i].data == pattern(8, i));
}

TEST(Worker, TheFirstOfABurstGoesAtOnceWhateverCameBefore) {
  Cluster job{2};
  job.introduce(job[0], job[1]);
  for (int burst = 0; burst < 4; ++burst) {
    for (int i = 0; i < 3; ++i) {
      EXPECT_EQ(job[0].send(job[1], 1, pattern(8, i)).finished, i == 0);
      job[1].receive(&job[0], 1, 8);
    }
    ASSERT_TRUE(job.wait_all(1ms));
  }
}

TEST(Worker, ASendThatHasFinishedArrivesThoughItsRankNeverRunsAgain) {
  for (const EndpointUse use : {EndpointUse::kAuto, EndpointUse::kRc, EndpointUse::kUd}) {
    for (const std::size_t size : {8, 30'000, 65'536}) {
      for (const int count : {1, 20}) {
        Settings settings;
        settings.endpoints = use;
        Cluster job{2, {.socket_capacity = 425'984}, settings};
        for (int i = 0; i < count; ++i) {
          job[1].receive(&job[0], 1, size);
          ASSERT_TRUE(job.wait(job[0].send(job[1], 1, pattern(size, i), {.blocking = true})));
        }
        job[0].host.state = sim::Host::State::kStopped;
        EXPECT_TRUE(job.wait_all(1ms)) << size << " bytes, " << count << " times";
      }
    }
  }
}

TEST(Worker, TestsAloneBringAMessageHoweverLongTheQuietWas) {
  Cluster job{2};
  job[0].send(job[1], 0, Data(2'000'000));  // This makes an RC connection.
  ASSERT_TRUE(job.wait(job[1].receive(&job[0], 0, 2'000'000)));
  job.net.run_for(100ms);
  const auto& receive = job[1].receive(&job[0], 1, 8);
  job[1].host.state = sim::Host::State::kStopped;
  List<Request> finished;
  for (int i = 0; i < 100; ++i) {
    job.net.run_for(1ms);
    job[1].worker->test_progress(finished);
  }
  job[0].send(job[1], 1, pattern(8, 1));
  for (int i = 0; i < 15 && finished.empty(); ++i) {
    job.net.run_for(1us);
    job[1].worker->test_progress(finished);
  }
  EXPECT_EQ(finished.pop_front(), &receive);
  EXPECT_TRUE(receive.data == pattern(8, 1));
}

TEST(Worker, AwaitingOneReceiveReturnsInTimeAndLeavesTheOthersToProgress) {
  Cluster job{2};
  job.introduce(job[0], job[1]);
  job[1].host.state = sim::Host::State::kStopped;
  auto& other = job[1].receive(&job[0], 1, 8);
  auto& awaited = job[1].receive(&job[0], 2, 8);
  EXPECT_FALSE(job[1].worker->await(awaited));
  for (const std::int32_t tag : {1, 2}) job[0].send(job[1], tag, pattern(8, tag));
  job.net.run_for(1ms);
  EXPECT_TRUE(job[1].worker->await(awaited) || job[1].worker->await(awaited));
  List<Request> finished;
  job[1].worker->progress(finished);
  EXPECT_EQ(finished.pop_front(), &other);
  EXPECT_TRUE(finished.empty());
  EXPECT_TRUE(awaited.data == pattern(8, 2));
}

TEST(Worker, ALoneSendIsOnTheWireBeforeThePostReturns) {
  Cluster job{2};
  job.introduce(job[0], job[1]);
  job[0].send(job[1], 1, pattern(8, 1));
  job[0].host.state = sim::Host::State::kStopped;
  EXPECT_TRUE(job.wait(job[1].receive(&job[0], 1, 8), 1ms));
}

}  // namespace
}  // namespace roceway::protocol
