#include "diagnosis/watchdog.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <deque>
#include <set>

#include "test/diagnosis/states.h"

namespace roceway::diagnosis {
namespace {

// The watchdogs of a job whose ranks have made-up states. A note takes no time.
class Kennel {
 public:
  struct Dog final : OwnRank {
    Dog(Kennel& all, std::uint32_t own_rank, Duration timeout)
        : kennel{all},
          rank{own_rank},
          last_move{all.now},
          watchdog{
              all.now,
              *this,
              {rank, static_cast<std::uint32_t>(all.job.size()), timeout,
               [this](const JobState& job) { kennel.answers.push_back(job); },
               [this](const Verdict& verdict) { kennel.verdicts.emplace_back(rank, verdict); }}} {}

    void send(std::uint32_t to, std::vector<std::byte> note) override {
      ++kennel.notes;
      contacts.insert(to);
      kennel.dogs.at(to).inbox.push_back(std::move(note));
      kennel.due_.emplace(kennel.now, to);
    }
    Process process_of(std::uint32_t other) override { return kennel.job[other].process; }
    Pulse pulse() override {
      return {.moves = static_cast<std::uint64_t>(last_move.time_since_epoch().count()),
              .last_move = last_move};
    }
    RankState state_since(const Pulse& /*before*/) override {
      RankState state = kennel.job[rank];
      state.quiet = kennel.now - last_move;
      return state;
    }

    Kennel& kennel;
    std::uint32_t rank;
    Instant last_move;
    bool stopped = false;
    std::vector<std::vector<std::byte>> inbox;
    std::set<std::uint32_t> contacts;
    Watchdog watchdog;
  };

  explicit Kennel(JobState states, Duration timeout = 10min) : job{std::move(states)} {
    for (const RankState& state : job) dogs.emplace_back(*this, state.rank, timeout);
    wake_all();
  }

  void wake_all() {
    for (const Dog& dog : dogs) due_.emplace(now, dog.rank);
  }
  void ask(std::uint32_t rank) {
    dogs[rank].watchdog.ask();
    due_.emplace(now, rank);
  }
  void run_for(Duration time) {
    const Instant end = now + time;
    while (!due_.empty() && due_.begin()->first <= end) {
      const auto [when, rank] = due_.extract(due_.begin()).value();
      now = std::max(now, when);
      Dog& dog = dogs[rank];
      if (dog.stopped) continue;
      for (const auto& note : std::exchange(dog.inbox, {})) dog.watchdog.on_note(now, note);
      due_.emplace(dog.watchdog.run(now), rank);
    }
    now = end;
  }

  Instant now{1h};
  JobState job;
  std::deque<Dog> dogs;
  std::vector<JobState> answers;
  std::vector<std::pair<std::uint32_t, Verdict>> verdicts;
  std::size_t notes = 0;

 private:
  std::set<std::pair<Instant, std::uint32_t>> due_;
};

TEST(Watchdog, AnyRankGathersAllAndTalksToFew) {
  for (const std::uint32_t size : {1, 2, 17, 400}) {
    Kennel kennel{make_ring(size)};
    kennel.run_for(1min);
    kennel.ask(size / 2);
    kennel.ask(0);
    kennel.run_for(300ms);
    ASSERT_EQ(kennel.answers.size(), size == 1 ? 1U : 2U);
    for (const JobState& answer : kennel.answers) EXPECT_EQ(judge(answer).stuck.size(), size);
    for (const Kennel::Dog& dog : kennel.dogs) EXPECT_LE(dog.contacts.size(), 50U);
  }
}

TEST(Watchdog, GoesRoundStoppedRanksAndNamesThem) {
  Kennel kennel{make_ring(600)};
  kennel.run_for(1min);
  Ranks stopped;
  for (std::uint32_t rank = 0; rank < 64; ++rank) {
    kennel.dogs[rank].stopped = true;
    stopped.push_back(rank);
  }
  kennel.ask(599);
  kennel.run_for(5s);
  ASSERT_EQ(kennel.answers.size(), 1U);
  const Verdict verdict = judge(kennel.answers[0]);
  EXPECT_EQ(verdict.causes.at(0).ranks, stopped);
  EXPECT_THAT(verdict.causes.at(0).text, testing::HasSubstr("ranks 0-63 (on h0, h1, "));
}

TEST(Watchdog, SpeaksOnceWhenTheLastRankHasBeenQuietForTheTimeout) {
  Kennel kennel{make_ring(40)};
  kennel.run_for(4min);
  kennel.dogs[33].last_move = kennel.now;
  kennel.run_for(10min - 1s);
  EXPECT_TRUE(kennel.verdicts.empty());
  kennel.run_for(3s);
  ASSERT_EQ(kennel.verdicts.size(), 1U);
  EXPECT_EQ(kennel.verdicts[0].second.outcome, Verdict::Outcome::kDeadlock);
  const std::size_t notes = kennel.notes;
  kennel.run_for(24h);
  EXPECT_EQ(kennel.verdicts.size(), 1U);
  EXPECT_EQ(kennel.notes, notes);
}

TEST(Watchdog, TheNextRankSpeaksForAStoppedOneAndAgainForALaterHang) {
  Kennel kennel{make_ring(40)};
  kennel.dogs[0].stopped = true;
  kennel.run_for(1h);
  ASSERT_EQ(kennel.verdicts.size(), 1U);
  EXPECT_EQ(kennel.verdicts[0].first, 1U);
  EXPECT_EQ(kennel.verdicts[0].second.outcome, Verdict::Outcome::kStopped);
  kennel.dogs[0].stopped = false;
  kennel.wake_all();
  kennel.run_for(1s);
  for (Kennel::Dog& dog : kennel.dogs) dog.last_move = kennel.now;
  kennel.run_for(1h);
  ASSERT_EQ(kennel.verdicts.size(), 2U);
  EXPECT_EQ(kennel.verdicts[1].second.outcome, Verdict::Outcome::kDeadlock);
}

TEST(Watchdog, SaysNothingOfARankThatComputesAndOnlyOneRankAsks) {
  JobState job = make_ring(40);
  job[7].activity = Activity::kOutside;
  Kennel kennel{job};
  kennel.run_for(15min);
  const std::size_t one_inquiry = kennel.notes;
  EXPECT_LE(one_inquiry, 3 * job.size());
  kennel.run_for(100min);
  EXPECT_EQ(kennel.notes, 11 * one_inquiry);
  EXPECT_TRUE(kennel.verdicts.empty());
}

TEST(Watchdog, SendsNothingInAJobThatMovesOrWhenItIsOff) {
  Kennel moving{make_ring(8)};
  for (int round = 0; round < 20; ++round) {
    moving.run_for(9min);
    for (Kennel::Dog& dog : moving.dogs) dog.last_move = moving.now;
  }
  EXPECT_EQ(moving.notes, 0U);
  Kennel off{make_ring(8), 0s};
  off.run_for(24h);
  EXPECT_EQ(off.notes, 0U);
}

TEST(Watchdog, TheRanksOfAJobThatWasSuspendedDoNotAllAskAtOnce) {
  Kennel kennel{make_ring(40)};
  kennel.run_for(1min);
  kennel.now += 5h;
  kennel.run_for(9min);
  EXPECT_EQ(kennel.notes, 0U);
  kennel.run_for(2min);
  EXPECT_EQ(kennel.verdicts.size(), 1U);
}

}  // namespace
}  // namespace roceway::diagnosis
