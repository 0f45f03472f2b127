// A receiver's budget for reads, in whole workers whose engines control no congestion themselves.
#include <gtest/gtest.h>

#include "congestion/admission.h"
#include "test/protocol/cluster.h"

namespace roceway::protocol {
namespace {

TEST(Admission, AloneKeepsAnIncastInsideAShortQueueAndServesAllAlike) {
  constexpr std::uint32_t kSenders = 7;
  constexpr std::size_t kSize = 2 << 20;
  for (const auto& [rate, limit] : {std::pair{1e9 / 8, 160 << 10}, {25e9 / 8, 1 << 20}}) {
    SCOPED_TRACE(rate);
    Settings settings;
    settings.congestion_control = CongestionControl::kOff;
    Cluster job{kSenders + 1, {.mtu = 4096}, settings};
    for (std::uint32_t i = 1; i <= kSenders; ++i) job.introduce(job[0], job[i]);
    sim::Queue& port = job[0].host.downlink = {rate, static_cast<std::size_t>(limit)};
    const Instant start = job.net.now();
    for (std::uint32_t i = 1; i <= kSenders; ++i) {
      job[i].host.uplink.rate = rate;
      job[i].send(job[0], 1, sim::pattern(kSize, i));
      job[0].receive(&job[i], 1, kSize);
    }
    const auto finished = [&] {
      return std::ranges::count_if(job[0].receives, [](const Request& request) {
        return request.finished && request.payload.size == kSize;
      });
    };
    const auto elapsed = [&] { return in_seconds(job.net.now() - start); };
    ASSERT_TRUE(job.net.run_until([&] { return finished() != 0; }, 10s));
    const double first = elapsed();
    ASSERT_TRUE(job.wait_all());
    EXPECT_GT(first, 0.8 * elapsed());
    EXPECT_GT(kSenders * kSize / elapsed(), 0.9 * rate);
    EXPECT_EQ(port.drops, 0U);
    EXPECT_TRUE(job[0].receives.back().data == sim::pattern(kSize, kSenders));
  }
}

TEST(Admission, GrowsToWhatAFastLinkNeedsAndKeepsItThroughPauses) {
  congestion::Admission admission{4 << 20};
  Instant now{1s};
  const auto read = [&](Duration time) {
    const auto sample = admission.on_start(now, true);
    admission.on_done(now += time, sample, 100'000);
  };
  EXPECT_EQ(admission.budget(true), congestion::Admission::kLeast);
  read(50us);
  for (int i = 0; i < 50; ++i) read(10ms);
  EXPECT_NEAR(admission.budget(true), 500'000, 10);
  EXPECT_EQ(admission.budget(false), 4U << 20);
  for (int i = 0; i < 300; ++i) read(10ms);
  EXPECT_EQ(admission.budget(true), congestion::Admission::kLeast);
}

TEST(Admission, IsNotInflatedByCompletionsThatAreSeenAllAtOnce) {
  congestion::Admission admission{4 << 20};
  Instant now{1s};
  std::deque<congestion::Admission::Sample> samples;
  while (samples.size() < 4) samples.push_back(admission.on_start(now, samples.empty()));
  now += 5ms;
  for (int i = 0; i < 5; ++i) {
    admission.on_done(now += i < 4 ? 1us : 20us, samples.front(), 32 << 10);
    samples.pop_front();
    samples.push_back(admission.on_start(now, false));
  }
  EXPECT_EQ(admission.budget(true), congestion::Admission::kLeast);
}

}  // namespace
}  // namespace roceway::protocol
