// Whole workers are asked why their job is stuck. The variable RANKS asks for a larger job.
#include "protocol/monitor/watchdog_adapter.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "test/protocol/large_job.h"

namespace roceway::protocol {
namespace {

// Each rank has sent to the next with one tag, and is blocked in a receive with another.
class StuckJob final : JobView {
 public:
  explicit StuckJob(const LargeJobOptions& options) : job{options} {
    const std::uint32_t size = job.size();
    for (std::uint32_t rank = 0; rank < size; ++rank) job.send(rank, (rank + 1) % size, 8);
    job.finish();
    for (std::uint32_t rank = 0; rank < size; ++rank) {
      LargeJob::Process& process = job[rank];
      Blocked& blocked = ranks_.emplace_back(*process.worker, *this, rank);
      const std::uint32_t source = (rank + size - 1) % size;
      blocked.receive.envelope = {0, static_cast<std::int32_t>(source), 6};
      blocked.receive.peer = &process.worker->add_peer(worker_address_of(source), false);
      blocked.receive.blocking = true;
      EXPECT_FALSE(process.worker->post(blocked.receive));
      process.program = [this, &process, &blocked] {
        job.wake(process, blocked.watchdog_adapter.run(job.net.now()));
      };
      job.wake(process, job.net.now());
    }
    job.net.run_for(5s);
  }
  StuckJob(const StuckJob&) = delete;
  StuckJob& operator=(const StuckJob&) = delete;
  ~StuckJob() override {
    for (std::uint32_t rank = 0; rank < job.size(); ++rank) {
      EXPECT_TRUE(job[rank].worker->cancel(ranks_[rank].receive));
    }
  }

  // Returns the simulated time that the answer took.
  Duration ask(std::uint32_t rank) {
    answer_.clear();
    ranks_[rank].watchdog_adapter.ask();
    job.wake(job[rank], job.net.now());
    const Instant asked = job.net.now();
    EXPECT_TRUE(job.net.run_until([this] { return !answer_.empty(); }, 30s));
    if (answer_.empty()) return Duration::max();
    const Instant start = std::chrono::steady_clock::now();
    lines = diagnosis::lines_of(diagnosis::judge(answer_), "Job");
    judging = std::chrono::steady_clock::now() - start;
    return job.net.now() - asked;
  }

  LargeJob job;
  std::vector<std::string> lines;
  Duration judging{};  // In real time.

 private:
  struct Blocked {
    Blocked(Worker& worker, StuckJob& all, std::uint32_t rank)
        : call{worker.in_call()},
          watchdog_adapter{
              all.job.net.now(),
              worker,
              all,
              {rank, all.job.size(), 0s, [&all](const auto& job) { all.answer_ = job; }, {}},
              {}} {}

    Receive receive;
    decltype(std::declval<Worker>().in_call()) call;
    WatchdogAdapter watchdog_adapter;
  };

  std::vector<std::byte> worker_address_of(std::uint32_t rank) override {
    const Bytes address = job[rank].worker->address();
    return {address.begin(), address.end()};
  }
  [[nodiscard]] bool shares_host(std::uint32_t /*rank*/) const override { return false; }
  void start_observing() override {}
  [[nodiscard]] Program program() const override { return {}; }
  void complete(diagnosis::RankState& /*state*/) override {}

  std::deque<Blocked> ranks_;
  diagnosis::JobState answer_;
};

TEST(StuckJob, GetsItsVerdictWithinFiveSecondsAlsoWithAStoppedRank) {
  const char* const asked = std::getenv("RANKS");
  const auto size =
      static_cast<std::uint32_t>(asked != nullptr ? std::strtoul(asked, nullptr, 10) : 80);
  StuckJob stuck{{.ranks = size, .ranks_per_host = size / 100 + 4}};
  const auto record = [&stuck](const std::string& name, Duration time) {
    EXPECT_LT(time, 5s) << name;
    RecordProperty(name + "_ms", static_cast<int>(time / 1ms));
    RecordProperty(name + "_judging_ms", static_cast<int>(stuck.judging / 1ms));
  };
  const std::string all = "ranks 0-" + std::to_string(size - 1);
  record("deadlock", stuck.ask(0));
  ASSERT_EQ(stuck.lines.size(), 4U);
  EXPECT_EQ(stuck.lines[0], "Deadlock: " + all +
                                " wait to receive from the previous rank (tag 6, MPI_COMM_WORLD), "
                                "but the queued message from the previous rank has tag 0.");

  stuck.job[1].busy_until = stuck.job.net.now() + 1h;  // Rank 1 relays for a sixteenth of the job.
  record("stopped", stuck.ask(0));
  EXPECT_THAT(stuck.lines.at(0),
              testing::ContainsRegex(R"(^Stuck: rank 1 \(process [0-9]+ on h1\))"));
  for (std::uint32_t rank = 0; rank < size; ++rank) EXPECT_TRUE(stuck.job[rank].fatal.empty());
}

TEST(StuckJob, IsNotEndedByAQuestionThatCannotReachARank) {
  StuckJob stuck{{.ranks = 4, .pauses = false}};
  const auto is_of = [&stuck](const SocketAddress& socket, std::uint32_t rank) {
    return socket.ip == stuck.job[rank].host.rails().front().address;
  };
  stuck.job.is_lost = [&](const sim::Frame& frame) {
    return is_of(frame.source, 0) && is_of(frame.destination, 2);
  };
  stuck.ask(0);
  EXPECT_THAT(stuck.lines.at(0), testing::StartsWith("Stuck: rank 2 "));
  stuck.job.net.run_for(1min);
  EXPECT_THAT(stuck.job[0].fatal, testing::IsEmpty());
  stuck.job.send(0, 2, 8);
  EXPECT_THAT(stuck.job[0].fatal, testing::ElementsAre(testing::HasSubstr("rank 0 and rank 2")));
}

}  // namespace
}  // namespace roceway::protocol
