// Every operation takes effect once and in order, whatever the network does to its packets.
#include "test/device/engine/simulated.h"
#include "test/device/posting.h"

namespace roceway::test {
namespace {

using enum device::CompletionStatus;
using enum device::WorkKind;
using wire::Opcode;

// Random operations from one station to another, and what they must lead to.
class Traffic {
 public:
  static constexpr std::size_t kOperations = 60;

  Traffic(Station& from, Station& to, device::RcQueuePair* queue_pair, std::mt19937_64& random)
      : from_{from}, to_{to}, queue_pair_{queue_pair}, random_{random} {}

  // Posts a few more operations. Receives come late and one by one, so there are RNR NAKs too.
  void advance() {
    if (receives_posted_ < arrivals_.size() && receives_posted_ <= to_.received.size() + 1) {
      post_receive(to_, kLongest * to_.mtu);
      ++receives_posted_;
    }
    for (auto burst = random_() % 8; burst > 0 && steps_.size() < kOperations; --burst) post_one();
  }
  [[nodiscard]] bool done() const {
    return from_.sent.size() >= kOperations && to_.received.size() >= arrivals_.size();
  }
  void verify() const {
    ASSERT_EQ(outcomes(from_.sent), CompletionStatuses(kOperations, kOk));
    ASSERT_EQ(outcomes(to_.received), CompletionStatuses(arrivals_.size(), kOk));
    for (std::size_t i = 0; i < kOperations; ++i) {
      const Step& step = steps_[i];
      ASSERT_EQ(from_.sent[i].context, step.local) << "operation " << i;
      if (step.kind == kFetchAdd) {
        ASSERT_EQ(step.local->word(), step.adds_before) << "operation " << i;
      } else if (step.remote != nullptr) {
        ASSERT_TRUE(step.local->data == step.remote->data) << "operation " << i;
      }
    }
    for (std::size_t i = 0; i < arrivals_.size(); ++i) {
      const Step& step = steps_[arrivals_[i]];
      ASSERT_EQ(to_.received[i].immediate, arrivals_[i]);
      ASSERT_TRUE(step.kind == kWrite || message_of(to_.received[i]) == step.local->data);
    }
    EXPECT_EQ(counter_.word(), adds_);
  }

 private:
  static constexpr std::size_t kLongest = 40;  // Packets.
  struct Step {
    device::WorkKind kind;
    Buffer* local;
    const Buffer* remote;
    std::uint64_t adds_before;
  };

  void post_one() {
    const device::WorkKind kind = std::array{kSend, kWrite, kRead, kFetchAdd}[random_() % 4];
    const std::size_t most = std::array<std::size_t, 4>{1, 1, 4, kLongest}[random_() % 4];
    const std::size_t size = kind == kFetchAdd ? 8 : random_() % (most * to_.mtu + 1);
    Buffer& local = from_.add(pattern(size, random_()));
    const Buffer* const remote = kind == kSend       ? nullptr
                                 : kind == kFetchAdd ? &counter_
                                                     : &to_.add(pattern(size, random_()));
    device::SendRequest request = remote ? local.request(kind, *remote) : local.request(kind);
    request.operand = 1;
    request.fenced = random_() % 16 == 0;
    if (kind == kSend || (kind == kWrite && random_() % 2 == 0)) {
      request.immediate = arrivals_.emplace_back(static_cast<std::uint32_t>(steps_.size()));
    }
    steps_.push_back({kind, &local, remote, kind == kFetchAdd ? adds_++ : 0});
    post(queue_pair_, request);
    if (random_() % 8 == 0) queue_pair_->request_ack();
  }

  Station& from_;
  Station& to_;
  device::RcQueuePair* queue_pair_;
  std::mt19937_64& random_;
  const Buffer& counter_ = to_.add(Data(8));
  std::uint64_t adds_ = 0;
  std::vector<Step> steps_;
  std::vector<std::uint32_t> arrivals_;  // The steps that use a receive.
  std::size_t receives_posted_ = 0;
};

struct Weather {
  const char* name;
  sim::Faults faults;
};

void PrintTo(const Weather& weather, std::ostream* out) { *out << weather.name; }

class MixedTraffic : public testing::TestWithParam<Weather> {
 protected:
  static void run(bool extensions) {
    for (std::uint64_t seed = 0; seed < 12 && !HasFailure(); ++seed) {
      SCOPED_TRACE(testing::Message() << "seed " << seed);
      SimulatedPair pair{{.seed = seed,
                          .faults = GetParam().faults,
                          .mtu = seed % 4 == 3 ? 2048U : 256U,
                          .socket_capacity = seed % 3 == 0 ? 100'000U : 8U << 20,
                          .ipv6 = seed % 5 == 4,
                          .segmentation = seed % 2 == 0}};
      std::mt19937_64& random = pair.network.generator();
      // The first value gives the queue pair's number, and the second its first PSN.
      for (SimulatedNode* const node : {&pair.node_a, &pair.node_b}) {
        node->host.next_random = {random(), kMask24 - random() % 50};
      }
      const Connection link = connect(pair.a, pair.b, {.extensions = extensions});
      ASSERT_GT(link.a->info().first_psn.value(), kMask24 - 50);
      Traffic forth{pair.a, pair.b, link.a, random};
      Traffic back{pair.b, pair.a, link.b, random};
      for (const Instant end = pair.network.now() + 20s; !forth.done() || !back.done();) {
        ASSERT_LT(pair.network.now(), end) << "the traffic is stuck";
        forth.advance();
        back.advance();
        pair.network.run_for(1us * (1 << random() % 12));
      }
      pair.network.run_for(1s);  // For late duplicates to do their harm.
      forth.verify();
      back.verify();
      EXPECT_TRUE(pair.a.failures.empty() && pair.b.failures.empty());
    }
  }
};

TEST_P(MixedTraffic, TakesEffectOnceAndInOrderBetweenEngines) { run(true); }
TEST_P(MixedTraffic, TakesEffectOnceAndInOrderWithoutExtensions) { run(false); }

INSTANTIATE_TEST_SUITE_P(Engine, MixedTraffic,
                         testing::Values(Weather{"Calm", {}}, Weather{"Loss", {.loss = 0.1}},
                                         Weather{"Duplication", {.duplication = 0.2}},
                                         Weather{"Reordering", {.reordering = 0.1}},
                                         Weather{"Corruption", {.corruption = 0.05}},
                                         Weather{"Everything", {0.05, 0.05, 0.05, 0.02}}),
                         testing::PrintToStringParamName());

// The parameter is whether the ends have the engine's extensions.
class Recovery : public testing::TestWithParam<bool>, protected SimulatedPair {
 protected:
  void lose_first(Opcode opcode, int count) {
    network.filter = [opcode, count](const sim::Frame& frame) mutable {
      return packet_of(frame).opcode != opcode || count-- <= 0;
    };
  }

  Connection link = connect(a, b, {.extensions = GetParam()});
};

TEST_P(Recovery, AtomicWhoseAnswerIsLostIsNotAppliedAgain) {
  lose_first(Opcode::kAtomicAcknowledge, 40);
  const Buffer& counter = b.add(Data(8));
  for (int i = 0; i < 32; ++i) {
    device::SendRequest request = a.add(Data(8)).request(kFetchAdd, counter);
    request.operand = 1;
    post(link.a, request);
  }
  ASSERT_TRUE(await(a.sent, 32));
  for (std::size_t i = 0; i < 32; ++i) EXPECT_EQ(buffer_of(a.sent[i]).word(), i);
  EXPECT_EQ(counter.word(), 32U);
  EXPECT_GT(node_a.counters.retransmissions.value(), 0U);
}

TEST_P(Recovery, LateDuplicateOfAReadOfMemoryThatIsGoneIsRefusedWithoutHarm) {
  std::vector<sim::Frame> frames;
  network.filter = [&](const sim::Frame& frame) { return frames.push_back(frame), true; };
  Buffer& gone = b.add(pattern(100));
  post(link.a, a.add(Data(100)).request(kRead, gone));
  ASSERT_TRUE(await(a.sent, 1));
  b.deregister(gone);
  network.inject(std::exchange(frames, {}).front());
  network.run_for(100us);
  ASSERT_EQ(frames.size(), 1U);
  EXPECT_EQ(packet_of(frames[0]).syndrome, wire::Syndrome::kRemoteAccessError);

  post(link.a, a.add(Data(100)).request(kRead, b.add(pattern(100))));
  ASSERT_TRUE(await(a.sent, 2));
  EXPECT_EQ(outcomes(a.sent), CompletionStatuses(2, kOk));
  EXPECT_TRUE(b.failures.empty());
}

TEST_P(Recovery, MemoryThatGoesDuringATransferFailsIt) {
  for (const device::WorkKind kind : {kRead, kWrite}) {
    a.sent.clear();
    Buffer& remote = b.add(Data(4 << 20));
    post(connect(a, b, {.extensions = GetParam()}).a, a.add(Data(4 << 20)).request(kind, remote));
    const std::uint64_t before = node_b.counters.packets_received.value();
    network.run_until([&] { return node_b.counters.packets_received.value() > before + 2; }, 1s);
    b.deregister(remote);
    remote.data = Data{};  // So that AddressSanitizer sees any later access.
    ASSERT_TRUE(await(a.sent, 1));
    EXPECT_EQ(outcomes(a.sent), CompletionStatuses{kRemoteAccess});
    network.run_for(1s);
  }
}

TEST_P(Recovery, RefusalIsRepeatedWhenItsNakIsLost) {
  lose_first(Opcode::kAcknowledge, 2);
  post(link.a, a.add(pattern(8)).request(kWrite, b.add(Data(4))));
  ASSERT_TRUE(await(a.sent, 1));
  EXPECT_EQ(outcomes(a.sent), CompletionStatuses{kRemoteAccess});
}

TEST_P(Recovery, RefusalBehindALostReadResponseEndsTheQueuePair) {
  lose_first(Opcode::kReadResponseOnly, 1);
  const Buffer& remote = b.add(Data(8));
  post(link.a, a.add(Data(8)).request(kRead, remote));
  post(link.a, a.add(Data(8)).request(kWrite, remote, 1));
  ASSERT_TRUE(await(a.sent, 2));
  EXPECT_EQ(outcomes(a.sent), (CompletionStatuses{kRemoteAccess, kFlushed}));
}

TEST_P(Recovery, SilentPeerIsAskedLessAndLessOften) {
  node_b.host.state = sim::Host::State::kStopped;
  post_receive(b, 8);
  post(link.a, a.add(pattern(8)).request(kSend));
  network.run_for(5s);
  EXPECT_LT(node_a.counters.packets_sent.value(), 40U);
  node_b.host.state = sim::Host::State::kRunning;
  ASSERT_TRUE(await(a.sent, 1, 1ms));
  EXPECT_EQ(outcomes(a.sent), CompletionStatuses{kOk});
  EXPECT_EQ(b.received.size(), 1U);
}

TEST_P(Recovery, ReceiverThatIsNotReadyIsWaitedForBeyondTheTimeout) {
  post(connect(a, b, {.timeout = 50ms, .extensions = GetParam()}).a,
       a.add(pattern(8)).request(kSend));
  network.run_for(2s);
  EXPECT_GT(node_b.counters.rnr_naks_sent.value(), 0U);
  EXPECT_LT(node_b.counters.rnr_naks_sent.value(), 500U);
  post_receive(b, 8);
  ASSERT_TRUE(await(a.sent, 1, 50ms));
  EXPECT_EQ(outcomes(a.sent), CompletionStatuses{kOk});
}

INSTANTIATE_TEST_SUITE_P(Engine, Recovery, testing::Bool(), [](const auto& test) {
  return test.param ? "BetweenEngines" : "WithoutExtensions";
});

}  // namespace
}  // namespace roceway::test
