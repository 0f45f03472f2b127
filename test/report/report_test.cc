// The report's format, the endings that it records, its findings and its page.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>
#include <deque>
#include <random>

#include "base/error.h"
#include "base/os/files.h"
#include "cli/report/job_report.h"
#include "report/reading.h"
#include "report/record.h"

namespace roceway::report {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

std::string sample(const std::string& name) {
  return read_file(ROCEWAY_SOURCE_DIR "/test/report/samples/" + name + ".json");
}

std::vector<std::string> kinds_of(const Job& job) {
  std::vector<std::string> kinds;
  for (const Finding& finding : find_causes(job)) kinds.emplace_back(finding.kind);
  return kinds;
}

std::string all_output(const Job& job) {
  const std::vector<Finding> findings = find_causes(job);
  return cli::job_as_text(job, findings, true) + cli::job_as_json(job, findings) +
         cli::job_as_page(job, findings);
}

std::string with(std::string text, const std::string& old, const std::string& fresh) {
  return text.replace(text.find(old), old.size(), fresh);
}

void expect_refusal(const std::string& text, const std::string& message) {
  EXPECT_THAT([&] { static_cast<void>(parse_report(text, "f")); },
              ThrowsMessage<Error>(HasSubstr(message)));
}

// Jobs wrote the samples. They are never to be changed or made again.
TEST(ReportSamples, ThereIsOneOfEachVersion) {
  for (std::uint64_t version = 1; version <= kVersion; ++version) {
    EXPECT_THAT(sample('v' + std::to_string(version) + "-imbalance"),
                HasSubstr("\"version\":" + std::to_string(version) + ','));
  }
}

TEST(ReportSamples, Version1OfAJobThatEndedStillReads) {
  const Job job = parse_report(sample("v1-imbalance"), "f");
  EXPECT_THAT(kinds_of(job), ElementsAre("late_ranks", "network_not_the_limit"));
  EXPECT_EQ(job.program, "slow_job");
  EXPECT_EQ(job.hosts(), 3U);
  EXPECT_EQ(job.seconds(), 1.735655);
  const Rank& rank = job.ranks.at(1);
  EXPECT_EQ(rank.waited, 1.446753);
  EXPECT_EQ(rank.brief, 0.0004);
  EXPECT_EQ(rank.bytes, 32U);
  EXPECT_EQ(rank.pairs.at(0).to, 2U);
  EXPECT_EQ(rank.pairs[0].waited, 1.280801);
  EXPECT_EQ(rank.last_operations.at(0).collective, "MPI_Allreduce");
  EXPECT_THAT(job.sizes(), ElementsAre(testing::Pair(4U, 16U)));
  EXPECT_EQ(job.rails().at(0).bytes, 770U + 1708 + 826);
  EXPECT_EQ(job.counter("timeouts"), 2U);
}

TEST(ReportSamples, Version1OfAJobThatCrashedStillReads) {
  const Job job = parse_report(sample("v1-crash"), "f");
  EXPECT_THAT(kinds_of(job), ElementsAre("crashed"));
  EXPECT_EQ(job.ranks.at(1).signal, "SIGSEGV");
  EXPECT_EQ(job.ranks[1].last_operations.at(0), (Operation{"send", 2, false, 4, 0, 77, ""}));
  EXPECT_EQ(job.ranks.at(0).open_operations.at(0).collective, "MPI_Barrier");
  EXPECT_GT(job.ranks[0].current, 0.1);
}

TEST(ReportReading, SaysThatAFileIsCutShortWhereverItEnds) {
  const std::string whole = sample("v1-imbalance");
  for (std::size_t size = 0; size <= whole.rfind('}'); size += size < 300 ? 1 : 13) {
    SCOPED_TRACE(size);
    expect_refusal(whole.substr(0, size), "is cut short after");
  }
}

TEST(ReportReading, NamesALaterVersionWhateverElseHasChanged) {
  expect_refusal(R"({"format":"roceway-report","version":2,"release":"9.0","ranks":7})",
                 "is a report of version 2, and Roceway");
  expect_refusal(R"({"format":"roceway-report","version":2,"release":"9.0"})",
                 "open it with Roceway 9.0 or later");
}

TEST(ReportReading, TellsOtherFilesFromDamagedOnes) {
  for (const char* const text : {"hello", "[]", "{}", "7", R"({"format":3})"})
    expect_refusal(text, "is not a report");
  const std::string whole = sample("v1-imbalance");
  expect_refusal(with(whole, "\"size\":3", "\"size\":4000000000"), "it lists 3 ranks for a job of");
  expect_refusal(with(whole, "\"seconds\":", "\"seconds\":-"), "\"seconds\" is not a time");
  expect_refusal(with(whole, "\"peers\":[{\"rank\":", "\"peers\":[{\"rank\":9"),
                 "\"rank\" is not in its range");
  expect_refusal(with(whole, "\"host\"", "host"), "is damaged: it is not JSON at byte");
}

TEST(ReportReading, SkipsMembersThatALaterReleaseHasAdded) {
  const std::string text = with(sample("v1-imbalance"), "\"host\"", R"("new":{"a":[1]},"host")");
  EXPECT_EQ(parse_report(text, "f").ranks.size(), 3U);
}

TEST(ReportReading, GivesAReportOrAnErrorForAnyChangedBytes) {
  const std::string whole = sample("v1-imbalance");
  constexpr std::string_view kBytes = "0999e-\"[}x";
  std::mt19937 random{1};
  int read = 0;
  for (int round = 0; round < 300; ++round) {
    std::string text = whole;
    text[random() % text.size()] = kBytes[random() % kBytes.size()];
    try {
      EXPECT_THAT(all_output(parse_report(text, "f")),
                  Not(testing::ContainsRegex("\\b(nan|inf)\\b")));
      ++read;
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::StartsWith("\"f\" is "));
    }
  }
  EXPECT_GT(read, 30);
}

// A rank whose every list is longer than its page, and whose every name is markup.
class BusyRank : public testing::Test {
 protected:
  static constexpr std::uint32_t kSize = 300;
  static constexpr const char* kOdd = "<i>\"\\&'\n\xff";

  BusyRank() {
    statistics::Identity& identity = segment.identity;
    for (const std::span<char> field : {std::span<char>{identity.job},
                                        {identity.batch_job},
                                        {identity.program},
                                        {identity.host}}) {
      statistics::set_text(field, kOdd + std::string(200, '"'));
    }
    identity.job_size = kSize;
    for (const CounterInfo& counter : counter_table())
      (segment.counters.*counter.member).set(UINT64_MAX);
    for (int i = 0; i < 20; ++i)
      segment.counters.rails.row(kOdd + std::to_string(i), {}).bytes.set(UINT64_MAX);
    for (std::uint32_t rank = 0; rank < kSize; ++rank) {
      traffic.on_output(protocol::TrafficLog::Kind::kSend,
                        peers.emplace_back(protocol::make_name(0, rank), host),
                        {UINT32_MAX, 0, -1000}, std::size_t{1} << rank % 56);
    }
  }
  [[nodiscard]] std::string record() const {
    const std::string message = kOdd + std::string(5000, '"');
    return encode_record({protocol::make_name(0, 0), segment, traffic},
                         {.state = State::kFailed, .message = message.c_str()}, Instant{1s});
  }
  [[nodiscard]] Job read_with(const std::string& first_record) const {
    std::string text = encode_head(segment.identity, 0) + first_record;
    for (std::uint32_t rank = 1; rank < kSize; ++rank) {
      std::string empty = encode_empty_record(rank);
      std::erase(empty, ' ');
      text += empty;
    }
    return parse_report(text + kTail, "f");
  }

  statistics::Segment segment{};
  std::string host;
  std::deque<protocol::Peer> peers;
  protocol::TrafficLog traffic;
};

TEST_F(BusyRank, FitsItsPlaceAndKeepsItsHeaviestPeers) {
  EXPECT_EQ(record().size(), kRecordSize);
  const Rank rank = read_with(record()).ranks.at(0);
  EXPECT_EQ(rank.messages, kSize);
  EXPECT_GT(rank.pairs.size(), 40U);
  EXPECT_EQ(rank.pairs.at(0).bytes, std::uint64_t{1} << 55);
  EXPECT_EQ(rank.last_operations.at(0).peer, kSize - 1);
}

TEST_F(BusyRank, LeavesAValidFileWhicheverOfItsPagesWereWritten) {
  const std::string fresh = record();
  for (unsigned written = 0; written < 8; ++written) {
    std::string mix = encode_empty_record(0);
    for (std::size_t page = 0; page < 3; ++page) {
      if ((written >> page & 1) != 0)
        mix.replace(page * kPageSize, kPageSize, fresh, page * kPageSize, kPageSize);
    }
    EXPECT_EQ(read_with(mix).ranks.size(), written & 1);
  }
}

TEST_F(BusyRank, HasNamesThatStayText) {
  Job job = read_with(record());
  job.ranks[0].signal = job.ranks[0].last_operations[0].kind =
      job.ranks[0].last_operations[0].collective = "<i>";
  job.started = job.ranks[0].rails.at(0).provider = "<i>";
  const std::string page = cli::job_as_page(job, find_causes(job));
  EXPECT_THAT(page, HasSubstr("Roceway report: &#60;i&#62;&#34;\\&#38;&#39;??&#34;"));
  EXPECT_THAT(page, Not(HasSubstr("<i>")));
  EXPECT_THAT(page, Not(HasSubstr("\"\"\"")));
  EXPECT_THAT(all_output(job), Not(HasSubstr("\xff")));
}

// Each rank runs for 100 s, and waits for so many of them.
template <typename Change>
Job job_of(const std::vector<double>& waits, Change change) {
  Job job;
  for (const double waited : waits) {
    Rank rank;
    rank.number = job.size++;
    rank.state = State::kFinalized;
    rank.seconds = 100;
    rank.waited = waited;
    change(rank);
    job.add(rank);
  }
  return job;
}

Job job_of(const std::vector<double>& waits) {
  return job_of(waits, [](Rank& /*rank*/) {});
}

TEST(ReportFindings, NameTheRanksThatKeptTheOthersWaiting) {
  const std::vector<Finding> findings = find_causes(job_of({86, 88, 2, 87}));
  EXPECT_EQ(findings.at(0).text, "rank 2 kept the others waiting for 85% of the run");
  EXPECT_EQ(findings.at(1).text, "the network was not the limit");
}

TEST(ReportFindings, DoNotBlameTheWorkersForAnIdleMaster) {
  std::vector<double> waits(20, 3);
  waits[0] = 99;
  const std::vector<Finding> findings = find_causes(job_of(waits));
  EXPECT_EQ(findings.at(0).text, "rank 0 waited for 99% of the run, and the others for 3%");
  EXPECT_FALSE(findings[0].is_problem);
}

TEST(ReportFindings, DoNotClearTheNetworkWhereSendingMayHaveTakenTheTime) {
  EXPECT_THAT(kinds_of(job_of({1, 5})), ElementsAre("network_not_the_limit"));
  EXPECT_THAT(kinds_of(job_of({1, 5}, [](Rank& rank) { rank.bytes = 200'000'000'000; })),
              ElementsAre("heavy_traffic"));
  EXPECT_THAT(kinds_of(job_of({1, 5}, [](Rank& rank) { rank.messages = 20'000'000; })),
              ElementsAre("heavy_traffic"));
}

TEST(ReportFindings, TellWhyAllRanksWaited) {
  EXPECT_THAT(kinds_of(job_of({60, 90}, [](Rank& rank) { rank.receiving = 40; })),
              ElementsAre("bandwidth"));
  EXPECT_THAT(kinds_of(job_of({60, 70}, [](Rank& rank) { rank.brief = 50; })),
              ElementsAre("latency"));
  EXPECT_THAT(kinds_of(job_of({60, 70})), ElementsAre("waiting"));
}

TEST(ReportFindings, ShowCommandsAsCodeInThePage) {
  const Job job = job_of({60, 70});
  EXPECT_THAT(cli::job_as_page(job, find_causes(job)), HasSubstr(" <code>roceway check</code> "));
}

TEST(ReportFindings, ListTroublesThatAreFrequentEnoughToMatter) {
  const auto resending = [](std::uint64_t packets) {
    return job_of({1, 1}, [=](Rank& rank) {
      rank.counters = {{"packets_sent", 100'000}, {"retransmissions", rank.number * packets}};
    });
  };
  EXPECT_THAT(kinds_of(resending(500)), ElementsAre("network_not_the_limit"));
  EXPECT_EQ(find_causes(resending(5000)).at(1).text,
            "a packet had to be sent again 5000 times (packets_sent is 200000), at rank 1");
}

TEST(ReportFindings, OfTenThousandRanksFitAScreenAndASmallPage) {
  std::vector<double> waits(10'000, 60);
  std::fill_n(waits.begin() + 128, 128, 1);
  const Job job = job_of(waits, [](Rank& rank) {
    rank.pairs = {{rank.number, (rank.number + 1) % 10'000, 1, 8, 1}};
  });
  const std::vector<Finding> findings = find_causes(job);
  EXPECT_EQ(findings.at(0).text, "ranks 128-255 kept the others waiting for 59% of the run");
  EXPECT_LT(std::ranges::count(cli::job_as_text(job, findings, false), '\n'), 50);
  EXPECT_LT(cli::job_as_page(job, findings).size(), 200'000U);
}

TEST(Endings, PutAnExitDownToASignalOnlyIfThatWasRecent) {
  const Instant start{1h};
  Endings endings;
  endings.add(start, {State::kSignalled, SIGHUP});
  endings.add(start + 1s, {State::kSignalled, SIGTERM});
  EXPECT_FALSE(endings.add(start + 30s, {.state = State::kExited, .status = 0}));
  EXPECT_EQ(endings.at(start + 30s, State::kRunning).signal, SIGTERM);
  EXPECT_EQ(endings.at(start + 30s, State::kFinalized).state, State::kFinalized);
  EXPECT_EQ(endings.at(start + 1h, State::kRunning).state, State::kRunning);
  EXPECT_TRUE(endings.add(start + 1h, {.state = State::kExited, .status = 4}));
  EXPECT_FALSE(endings.add(start + 1h, {State::kCrashed, SIGSEGV}));
  EXPECT_EQ(endings.at(start + 2h, State::kFinalized).status, 4);
}

TEST(Endings, CallAFaultACrashUnlessTheRankGoesOn) {
  const Instant start{1h};
  Endings endings;
  endings.on_fault(start, SIGBUS);
  EXPECT_EQ(endings.at(start, State::kRunning).state, State::kCrashed);
  EXPECT_EQ(endings.at(start + 1min, State::kRunning).state, State::kRunning);
  endings.on_fault(start, 0);
  EXPECT_EQ(endings.at(start, State::kRunning).state, State::kRunning);
  endings.on_fault(start, SIGSEGV);
  EXPECT_TRUE(endings.add(start, {.state = State::kAborted, .status = 1}));
  EXPECT_EQ(endings.at(start + 1h, State::kRunning).signal, SIGSEGV);
}

}  // namespace
}  // namespace roceway::report
