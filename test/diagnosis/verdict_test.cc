#include "diagnosis/verdict.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "base/collective_tags.h"
#include "test/diagnosis/states.h"

namespace roceway::diagnosis {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Outcome = Verdict::Outcome;

std::vector<std::string> said(const JobState& job) { return lines_of(judge(job), "Job"); }

void set_activity(RankState& state, Activity activity) {
  state.activity = activity;
  state.waits = {};
}

TEST(Verdict, NamesACycleAndItsRemedy) {
  JobState job = make_job(4);
  for (std::uint32_t rank = 0; rank < 3; ++rank) job[rank].waits = {send_to((rank + 1) % 3)};
  job[3].waits = {receive_from(0, 9)};
  EXPECT_THAT(
      said(job),
      ElementsAre("Deadlock: 3 ranks wait for each other in a cycle, 0 -> 1 -> 2 -> 0; each "
                  "sends before it receives, so use MPI_Sendrecv or post the receive first.",
                  "Job, in which no rank has moved for 60 s:",
                  "  rank 3 waits to receive from rank 0 (tag 9, MPI_COMM_WORLD)",
                  "  ranks 0-2 wait to send to one of ranks 0-2 (tag 0, MPI_COMM_WORLD, 8 bytes)"));
  EXPECT_THAT(judge(job).stuck, ElementsAre(0, 1, 2, 3));
}

TEST(Verdict, PutsANearMissBeforeTheCycleThatItCauses) {
  JobState job = make_ring(3);
  job[1].queued = {send_to(0, 5)};
  EXPECT_EQ(said(job)[0],
            "Deadlock: rank 1 waits to receive from rank 0 (tag 6, MPI_COMM_WORLD), but the queued "
            "message from rank 0 has tag 5.");
  EXPECT_THAT(said(job)[1], HasSubstr("0 -> 2 -> 1 -> 0"));
  job[1].queued = {send_to(2, 6)};
  EXPECT_THAT(said(job)[0], HasSubstr("the queued message with that tag is from rank 2"));
  job[1].queued = {send_to(0, 6, 3)};
  EXPECT_THAT(said(job)[0], HasSubstr("from rank 0 is on communicator 3"));
  job[1].queued = {send_to(2, 5), send_to(0, kBcast)};
  EXPECT_EQ(judge(job).causes.front().kind, Cause::Kind::kCycle);
}

TEST(Verdict, DoesNotBlameMessagesThatAreOnlyEarly) {
  JobState job = make_ring(2);
  job.push_back(make_job(3)[2]);
  job[2].waits = {receive_from(0, 6)};
  job[2].queued = {send_to(0, 7)};
  EXPECT_THAT(judge(job).causes, ElementsAre(testing::Field(&Cause::kind, Cause::Kind::kCycle)));
  set_activity(job[0], Activity::kOutside);
  EXPECT_EQ(said(job)[0],
            "Not stuck: rank 0 (process 100 on h0) is outside MPI, while others wait.");
}

TEST(Verdict, NamesDifferentCollectivesOnlyIfTheyWaitForEachOther) {
  JobState job = make_ring(4, kBarrier);
  job[0].waits = {receive_from(3, kAllreduce)};
  job[0].queued = {send_to(3, kBarrier)};
  EXPECT_EQ(said(job)[0],
            "Deadlock: the ranks are in different collectives: rank 0 is in MPI_Allreduce on "
            "MPI_COMM_WORLD and ranks 1-3 are in MPI_Barrier on MPI_COMM_WORLD.");
  EXPECT_EQ(judge(job).causes.size(), 1U);
  set_activity(job[3], Activity::kOutside);
  EXPECT_EQ(judge(job).outcome, Outcome::kNotStuck);
  EXPECT_EQ(judge(job).causes.front().kind, Cause::Kind::kOutside);
}

TEST(Verdict, NamesACollectiveThatARankHasPassedThrough) {
  JobState job = make_job(2, Activity::kFinalizing);
  job[1].activity = Activity::kWaiting;
  job[1].waits = {receive_from(0, kBarrier)};
  job[1].queued = {send_to(0, kBcast)};
  EXPECT_EQ(
      said(job)[0],
      "Deadlock: rank 1 waits in MPI_Barrier on MPI_COMM_WORLD, but rank 0 has called MPI_Bcast.");
}

TEST(Verdict, NamesAllMembersThatHaveNotArrivedAndNoOthers) {
  JobState job = make_job(8, Activity::kOutside);
  for (RankState& state : job) state.communicators = {{3, state.rank % 2}};
  for (const std::uint32_t rank : {0, 2}) {
    job[rank].activity = Activity::kWaiting;
    job[rank].waits = {receive_from(rank == 0 ? 2 : 4, kBarrier, 3)};
  }
  EXPECT_EQ(said(job)[1],
            "Also: ranks 4 and 6 have not arrived in MPI_Barrier on communicator 3, where ranks 0 "
            "and 2 wait.");
  // Rank 6 may have left a broadcast already.
  job[0].waits[0].tag = job[2].waits[0].tag = kBcast;
  EXPECT_THAT(judge(job).causes.back().ranks, ElementsAre(4));
}

TEST(Verdict, NamesAllThatHaveNotStartedANonblockingCollective) {
  JobState job = make_job(4, Activity::kOutside);
  job[0].activity = Activity::kWaiting;
  job[0].waits = {receive_from(1, scheduled_tag(kAllreduce, false, 5))};
  job[1].waits = {receive_from(2, scheduled_tag(kAllreduce, false, 5))};
  EXPECT_EQ(said(job)[1],
            "Also: ranks 2-3 have not arrived in MPI_Iallreduce on MPI_COMM_WORLD, where rank 0 "
            "waits.");
  EXPECT_EQ(said(job).back(), "  ranks 1-3 are outside MPI");
}

TEST(Verdict, NamesTheHolderOfALock) {
  JobState job = make_job(3);
  job[0].waits = {lock_of(1)};
  job[1].waits = {receive_from(0)};
  job[2].locks = {lock_of(1, false)};
  job[2].waits = {receive_from(1)};
  EXPECT_EQ(said(job)[0],
            "Deadlock: rank 0 waits for an exclusive lock of a window at rank 1, and the lock is "
            "held by rank 2 (process 102 on h0).");
  job[2].locks = {lock_of(kAny, false)};
  EXPECT_THAT(judge(job).causes.front().ranks, ElementsAre(2));
  job[2].locks = {};
  EXPECT_EQ(judge(job).outcome, Outcome::kNotStuck) << "a lock that nobody holds is on its way";
}

TEST(Verdict, KnowsThatARankInFinalizeSendsNoMore) {
  JobState job = make_job(3, Activity::kFinalizing);
  EXPECT_THAT(judge(job).stuck, IsEmpty());
  job[0].activity = Activity::kWaiting;
  job[0].waits = {receive_from(kAny, 6)};
  EXPECT_EQ(said(job)[0],
            "Deadlock: ranks 1-2 are in MPI_Finalize, while rank 0 waits to receive from any rank "
            "(tag 6, MPI_COMM_WORLD).");
  job[2].activity = Activity::kOutside;
  EXPECT_THAT(judge(job).stuck, IsEmpty());
}

TEST(Verdict, FindsNoSenderWhenAllWaitForAny) {
  JobState job = make_job(2);
  job[0].waits = job[1].waits = {receive_from(kAny)};
  EXPECT_EQ(judge(job).causes.front().kind, Cause::Kind::kNoSender);
  job[1].knows_other_jobs = true;
  EXPECT_EQ(judge(job).outcome, Outcome::kNotStuck);
}

TEST(Verdict, TellsAStoppedRankFromADeadlock) {
  JobState job = make_ring(6);
  set_activity(job[5], Activity::kSilent);
  EXPECT_EQ(said(job)[0],
            "Stuck: rank 5 (process 105 on h1) does not answer, and is likely stopped by a signal "
            "or a debugger.");
  EXPECT_THAT(judge(job).stuck, ElementsAre(0, 1, 2, 3, 4));
  job[0].waits = {receive_from(1)};
  EXPECT_EQ(judge(job).outcome, Outcome::kDeadlock);
}

TEST(Verdict, IsNoDeadlockWhileAnyWaitCanEnd) {
  const std::vector<std::function<void(RankState&)>> ways_out{
      [](RankState& state) { state.activity = Activity::kTesting; },
      [](RankState& state) { state.quiet = 1s; },
      [](RankState& state) { state.has_busy_threads = true; },
      [](RankState& state) { state.balance = 1; },
      [](RankState& state) { state.waits = {}; },
      [](RankState& state) { state.waits.push_back(receive_from(kOtherJob)); },
      [](RankState& state) { state.waits[0].kind = Operation::Kind::kTransfer; }};
  for (std::size_t i = 0; i < ways_out.size(); ++i) {
    JobState job = make_ring(3);
    ASSERT_EQ(judge(job).outcome, Outcome::kDeadlock);
    ways_out[i](job[1]);
    EXPECT_EQ(judge(job).outcome, Outcome::kNotStuck) << i;
    EXPECT_THAT(judge(job).stuck, IsEmpty()) << i;
  }
}

TEST(Verdict, FitsAScreenForTenThousandRanksThatAllDiffer) {
  JobState job = make_ring(10'000);
  EXPECT_THAT(
      said(job),
      ElementsAre("Deadlock: 10000 ranks wait for each other in a cycle, 0 -> 9999 -> 9998 "
                  "-> ... -> 1 -> 0.",
                  testing::_,
                  "  ranks 0-9999 wait to receive from the previous rank (tag 6, MPI_COMM_WORLD)"));
  for (RankState& state : job) {
    const auto number = static_cast<std::int32_t>(state.rank);
    state.waits = {receive_from(number ^ 1, number % 4 < 2 ? number : kBarrier, state.rank / 2)};
    state.queued = {send_to(number ^ 1, number + 1, state.rank / 2)};
  }
  const std::vector<std::string> lines = said(job);
  EXPECT_LE(lines.size(), 21U);
  for (const std::string& line : lines) EXPECT_LE(line.size(), 240U) << line;
}

// Against the definition: a rank goes on if it is not blocked, or waits for one that goes on.
TEST(Verdict, AgreesWithAPlainSearchOnRandomJobs) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random{seed};
    JobState job = make_job(2 + random() % 8);
    std::vector<bool> goes_on(job.size());
    for (RankState& state : job) {
      goes_on[state.rank] = random() % 8 == 0;
      for (unsigned left = 1 + random() % 2; left != 0; --left) {
        const auto tag = std::array{0, 1, kBarrier, kBcast}[random() % 4];
        state.waits.push_back(receive_from(static_cast<std::int64_t>(random() % job.size()), tag));
        state.queued.push_back(send_to(static_cast<std::int64_t>(random() % job.size()), tag - 2));
      }
      if (goes_on[state.rank]) set_activity(state, Activity::kOutside);
    }
    for (std::size_t round = 0; round < job.size(); ++round) {
      for (const RankState& state : job) {
        for (const Operation& wait : state.waits) {
          if (goes_on[wait.peer]) goes_on[state.rank] = true;
        }
      }
    }
    Ranks stuck;
    for (const RankState& state : job) {
      if (!goes_on[state.rank]) stuck.push_back(state.rank);
    }
    const Verdict verdict = judge(job);
    EXPECT_EQ(verdict.stuck, stuck) << "seed " << seed;
    EXPECT_TRUE(stuck.empty() || verdict.causes.at(0).kind < Cause::Kind::kStopped)
        << "seed " << seed;
  }
}

TEST(RankStates, SurviveEncodingAndNoDamageIsTrusted) {
  JobState job = make_ring(3);
  job[1].locks = {lock_of(2)};
  job[1].communicators = {{3, 1}};
  job[2].reported = job[2].has_more_waits = true;
  const std::vector<std::byte> bytes = encode(job);
  EXPECT_EQ(decode_job(bytes, 3), job);
  EXPECT_FALSE(decode_job(bytes, 2));
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    EXPECT_FALSE(decode_job(Bytes{bytes}.first(i), 3));
    std::vector<std::byte> damaged = bytes;
    damaged[i] ^= std::byte{0xff};
    if (const auto decoded = decode_job(damaged, 3)) {
      EXPECT_THAT(said(*decoded), testing::Not(IsEmpty()));
    }
  }
  job[0].process.host = "h\033[2J\n";
  EXPECT_EQ(decode_job(encode(job), 3).value().at(0).process.host, "h?[2J?");
}

}  // namespace
}  // namespace roceway::diagnosis
