// Which waits a worker reports when its job is asked why it is stuck.
#include "protocol/monitor/state_reader.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <deque>

#include "base/collective_tags.h"
#include "test/protocol/large_job.h"

namespace roceway::protocol {
namespace {

// Rank 0 polls, and has receives open that nothing will match.
class PollingRank : public testing::Test {
 protected:
  static constexpr std::int32_t kBarrier = -16;
  static constexpr std::int32_t kIbcast = scheduled_tag(-17, false, 0);

  ~PollingRank() override {
    for (Receive& receive : receives_) EXPECT_TRUE(worker.cancel(receive));
  }
  void post(std::int32_t source, std::int32_t tag, bool blocking = false) {
    Receive& receive = receives_.emplace_back();
    receive.envelope = {0, source, tag};
    receive.peer = &worker.add_peer(job[source].worker->address(), false);
    receive.blocking = blocking;
    EXPECT_FALSE(worker.post(receive));
  }
  diagnosis::RankState state(Program program, bool polls = true) {
    const diagnosis::Pulse before = worker.monitor().pulse();
    List<Request> finished;
    if (polls) worker.progress(finished);
    return worker.monitor().state_since(before, program);
  }
  std::vector<std::int32_t> tags(Program program, bool polls = true) {
    std::vector<std::int32_t> all;
    for (const diagnosis::Operation& wait : state(program, polls).waits) all.push_back(wait.tag);
    return all;
  }

  LargeJob job{{.ranks = 3, .pauses = false}};
  Worker& worker = *job[0].worker;

 private:
  std::deque<Receive> receives_;
};

TEST_F(PollingRank, StillRelaysANonblockingCollectiveWhileItIsBlockedElsewhere) {
  post(1, kIbcast);
  post(1, 7);
  post(2, 6, true);
  EXPECT_THAT(tags({}), testing::ElementsAre(6, kIbcast));
  EXPECT_THAT(tags({}, false), testing::ElementsAre(kIbcast));
}

TEST_F(PollingRank, NamesABlockingCollectiveFirstAndNoReceiveBesideIt) {
  post(1, kIbcast);
  post(2, 7);
  post(1, kBarrier);
  EXPECT_THAT(tags({.blocker = Blocker::kUnknown}), testing::ElementsAre(kBarrier, kIbcast));
}

TEST_F(PollingRank, IsBlockedOnItsReceivesOnlyInAWaitForMessages) {
  post(1, kIbcast);
  post(2, 7);
  for (const bool threads : {false, true}) {
    EXPECT_EQ(state({threads, Blocker::kNone}).activity, diagnosis::Activity::kTesting);
    EXPECT_EQ(state({threads, Blocker::kMessages}).activity, diagnosis::Activity::kWaiting);
    EXPECT_THAT(tags({threads, Blocker::kMessages}), testing::ElementsAre(kIbcast, 7));
    EXPECT_THAT(tags({threads, Blocker::kOther}), testing::IsEmpty());
    EXPECT_THAT(tags({threads, Blocker::kUnknown}), testing::IsEmpty());
  }
}

}  // namespace
}  // namespace roceway::protocol
