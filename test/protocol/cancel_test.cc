// Taking a send back.
#include <gtest/gtest.h>

#include "test/protocol/cluster.h"

namespace roceway::protocol {
namespace {

using sim::Data;
using sim::pattern;

struct Way {
  std::size_t size;
  Mode mode{};
  bool starved = false;
};

// Runs `test` for every protocol, with a receiver of which only the keeper runs.
template <typename Test>
void for_each_way(Test test) {
  for (const Way& way :
       {Way{0}, Way{1000}, Way{60'000}, Way{300'000}, Way{300'000, {.packed = true}},
        Way{8, {.synchronous = true}}, Way{8, {}, true}, Way{5000, {}, true}}) {
    SCOPED_TRACE(testing::Message() << way.size << " bytes, starved " << way.starved);
    Cluster job{1, {.faults = sim::kAllFaults}};
    sim::Host& host = job.net.add_host();
    if (way.starved) host.settings.eager_memory = 0;
    job.ranks.emplace_back(host, make_name(0, 1), 2).computing = true;
    test(job, way);
    EXPECT_TRUE(job[0].fatal.empty() && job[1].fatal.empty());
    EXPECT_EQ(job[1].count(&Counters::unexpected_messages), 0U);
    EXPECT_EQ(job[1].count(&Counters::unexpected_bytes), 0U);
  }
}

bool cancel(Cluster& job, const Send& send) {
  Send cancellation;
  EXPECT_FALSE(job[0].worker->cancel(send, cancellation));
  EXPECT_TRUE(job.wait(cancellation));
  EXPECT_TRUE(job.wait(send));
  return cancellation.cancelled;
}

TEST(Cancel, DropsJustThatSendAmongItsLikes) {
  for_each_way([](Cluster& job, const Way& way) {
    for (int i = 0; i < 3; ++i) job[0].send(job[1], 5, pattern(way.size, i), way.mode);
    EXPECT_TRUE(cancel(job, job[0].sends[1]));
    for (int i = 0; i < 2; ++i) job[1].receive(&job[0], 5, way.size);
    ASSERT_TRUE(job.wait_all());
    EXPECT_TRUE(job[1].receives[0].data == pattern(way.size, 0));
    EXPECT_TRUE(job[1].receives[1].data == pattern(way.size, 2));
  });
}

TEST(Cancel, LeavesASendThatHasMatchedAndSparesTheNext) {
  for_each_way([](Cluster& job, const Way& way) {
    job[1].receive(&job[0], 5, way.size);
    const Send& first = job[0].send(job[1], 5, pattern(way.size, 1), way.mode);
    ASSERT_TRUE(job.wait_all());
    job.net.run_for(1s);
    job[0].send(job[1], 5, pattern(way.size, 2), way.mode);  // It gets the handle that `first` had.
    EXPECT_FALSE(cancel(job, first));
    job[1].receive(&job[0], 5, way.size);
    ASSERT_TRUE(job.wait_all());
    EXPECT_TRUE(job[1].receives[1].data == pattern(way.size, 2));
  });
}

TEST(Cancel, LetsGoOfASendThatAProbeHasClaimed) {
  for_each_way([](Cluster& job, const Way& way) {
    auto& send = job[0].send(job[1], 5, pattern(way.size, 1), way.mode);
    job.net.run_for(2s);
    const MessageId claimed = job[1].probe(&job[0], 5, true).value().id;
    EXPECT_FALSE(cancel(job, send));
    std::ranges::fill(send.data, std::byte{0});
    const auto& receive = job[1].receive(claimed, way.size);
    ASSERT_TRUE(job.wait(receive));
    EXPECT_TRUE(receive.data == pattern(way.size, 1));
    job.net.run_for(1s);
  });
}

}  // namespace
}  // namespace roceway::protocol
