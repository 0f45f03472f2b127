// The controllers in real engines, on a port of 10 Gb/s that all flows share.
// With CONGESTION_PLOTS set to a folder, the plots of these runs are written there.
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>

#include "test/congestion/crowd.h"

namespace roceway::test {
namespace {

using enum CongestionControl;
using enum device::WorkKind;

constexpr std::size_t kBuffer = 4 << 20;
constexpr sim::Queue kDropping{10e9 / 8, kBuffer};
constexpr sim::Queue kMarking{10e9 / 8, kBuffer, 40 << 10, 800 << 10};

History run_for(Duration duration, Crowd crowd) {
  crowd.joining = duration / 6;
  crowd.duration = duration;
  return run(crowd);
}

void expect_fair_share(const History& history, double longest_queue) {
  const History::Summary summary = history.last_third();
  EXPECT_GE(summary.fairness, 0.95);
  EXPECT_GE(summary.goodput, 0.8);
  EXPECT_LE(summary.longest_queue, longest_queue);
  EXPECT_EQ(summary.drops, 0U);
}

struct Contender {
  const char* name;
  const char* file;
  CongestionControl algorithm;
  sim::Queue port;
  double longest_queue;
};

void PrintTo(const Contender& contender, std::ostream* out) { *out << contender.name; }

class Fairness : public testing::TestWithParam<Contender> {};

TEST_P(Fairness, FlowsThatJoinOneByOneGetEqualSharesWithABoundedQueue) {
  const Contender& contender = GetParam();
  const char* const folder = std::getenv("CONGESTION_PLOTS");
  std::vector<History> histories;
  for (std::size_t flows = 2; flows <= 64; flows *= 2) {
    if (folder == nullptr && flows != 2 && flows != 64) continue;
    SCOPED_TRACE(std::to_string(flows) + " flows");
    // DCQCN's steps are small beside the share of one of few flows.
    const Duration time = contender.algorithm == kDcqcn && flows <= 4 ? 300ms : 150ms;
    histories.push_back(run_for(time, {contender.algorithm, flows, kWrite, true, contender.port}));
    expect_fair_share(histories.back(), contender.longest_queue);
  }
  if (folder == nullptr) return;
  std::ofstream file{std::string{folder} + '/' + contender.file};
  EXPECT_TRUE(file << plot(std::string{contender.name} + ", 10 Gb/s", histories));
}

INSTANTIATE_TEST_SUITE_P(
    Congestion, Fairness,
    testing::Values(Contender{"DCQCN", "congestion-dcqcn.svg", kDcqcn, kMarking, 5 << 19},
                    Contender{"TIMELY", "congestion-timely.svg", kTimely, kDropping, 1 << 20},
                    Contender{"Default", "congestion-auto.svg", kAuto, kDropping, 1 << 20}),
    testing::PrintToStringParamName());

TEST(Congestion, WithoutControlTheQueueOverflows) {
  EXPECT_GT(run_for(12ms, {kOff, 8, kWrite, true, kDropping}).last_third().drops, 0U);
}

TEST(Congestion, ReaderHoldsBackItsSenders) {
  expect_fair_share(run_for(30ms, {kAuto, 8, kRead, true, kDropping}), 512 << 10);
  expect_fair_share(run_for(60ms, {kTimely, 16, kRead, true, kDropping}), 512 << 10);
}

TEST(Congestion, DefaultHeedsMarksBeforeThereIsDelay) {
  const sim::Queue early{10e9 / 8, kBuffer, 20 << 10, 200 << 10};
  for (const device::WorkKind kind : {kWrite, kRead}) {
    expect_fair_share(run_for(30ms, {kAuto, 4, kind, true, early}), 150 << 10);
  }
}

TEST(Congestion, DefaultHeedsLossInAQueueTooShortForDelay) {
  const History history = run_for(30ms, {kAuto, 4, kWrite, true, {10e9 / 8, 128 << 10}});
  const History::Summary summary = history.last_third();
  EXPECT_GE(summary.fairness, 0.9);
  EXPECT_GE(summary.goodput, 0.9);
  EXPECT_LE(summary.drops, 300U);  // Of 3,000 packets.
}

// Only CNPs can have told the responder, as its peer asks for all that it likes.
TEST(Congestion, ResponsesToAVerbsPeerFollowItsNotifications) {
  const History history = run_for(60ms, {kAuto, 8, kRead, false, kMarking});
  EXPECT_LE(history.last_third().longest_queue, 512 << 10);
  EXPECT_GE(history.last_third().goodput, 0.7);
}

}  // namespace
}  // namespace roceway::test
