// Statistics segments and their metrics, limits, and the NICs' counters.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "base/text.h"
#include "cli/stat/metrics_server.h"
#include "cli/stat/prometheus.h"
#include "cli/stat/report.h"
#include "fabric/survey/host_limits.h"
#include "statistics/publisher.h"

namespace roceway::cli {
namespace {

using statistics::JobSample;
using statistics::Publisher;
using statistics::RankSample;

bool has(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

// Other jobs may be running on this machine.
Snapshot own_snapshot() {
  Snapshot snapshot = Snapshot::take(false);
  std::erase_if(snapshot.jobs, [](const JobSample& job) { return job.ranks[0].pid != getpid(); });
  std::erase_if(snapshot.refusals, [](const std::string& refusal) {
    return !refusal.starts_with("process " + std::to_string(getpid()) + ' ');
  });
  return snapshot;
}

Descriptor make_segment(Bytes content, int seals) {
  Descriptor file{memfd_create(statistics::kSegmentName, MFD_ALLOW_SEALING)};
  EXPECT_EQ(write(file.get(), content.data(), content.size()), std::ssize(content));
  EXPECT_EQ(fcntl(file.get(), F_ADD_SEALS, seals), 0);
  return file;
}

TEST(Statistics, AreSeenInPlaceFromPublishingToWithdrawal) {
  Log log{LogLevel::kError};
  Publisher publisher;
  Counters& counters = publisher.segment().counters;
  counters.retransmissions += 2;
  EXPECT_TRUE(own_snapshot().jobs.empty());
  publisher.publish(3, 8, log);
  const Snapshot before = own_snapshot();
  counters.retransmissions += 5;
  counters.rails.row("e0", RailProvider::kVerbs).state = RailState::kDown;
  Snapshot now = own_snapshot();
  const RankSample& rank = now.jobs.at(0).ranks.at(0);
  EXPECT_EQ(rank.rank, 3U);
  EXPECT_EQ(rank.values[&Counters::retransmissions], 7U);
  now.time = before.time + 2s;
  EXPECT_TRUE(has(stat_as_json(before, now), "\"retransmissions\": 2.5"));
  EXPECT_TRUE(has(stat_as_text(before, now, false), "e0    verbs     down"));
  publisher.withdraw();
  EXPECT_TRUE(own_snapshot().jobs.empty());
}

TEST(Statistics, OfAnotherVersionAreRefusedByName) {
  statistics::Header header = statistics::Header::own();
  header.version = 77;
  statistics::set_text(header.release, "9.8.7");
  const Descriptor file = make_segment(std::as_bytes(std::span{&header, 1}), F_SEAL_SHRINK);
  const Snapshot snapshot = own_snapshot();
  EXPECT_TRUE(snapshot.jobs.empty());
  EXPECT_TRUE(has(snapshot.refusals.at(0), "runs Roceway 9.8.7 (statistics version 77,"));
}

TEST(Statistics, WithOtherCountersAreRefused) {
  Log log{LogLevel::kError};
  Publisher publisher;
  publisher.segment().header.fingerprint ^= 1;
  publisher.publish(0, 1, log);
  EXPECT_EQ(own_snapshot().refusals.size(), 1U);
}

// Root's exporter reads what any user has made.
TEST(Statistics, OfAnyContentAreReadSafely) {
  const auto segment = std::make_unique<statistics::Segment>();
  const MutableBytes bytes = std::as_writable_bytes(std::span{segment.get(), 1});
  for (const int filler : {0xff, 0x7f, 0x80, 0x0a, 0x22}) {
    std::fill(bytes.begin(), bytes.end(), static_cast<std::byte>(filler));
    segment->header = statistics::Header::own();
    segment->identity.pid = getpid();
    statistics::set_text(segment->identity.host, host_name());
    const Descriptor unsealed = make_segment(bytes, 0);
    const Descriptor sealed = make_segment(bytes, F_SEAL_SHRINK);
    const Snapshot snapshot = own_snapshot();
    ASSERT_EQ(snapshot.jobs.at(0).ranks.size(), 1U);
    const std::string text = stat_as_text(snapshot, snapshot, true) +
                             stat_as_json(snapshot, snapshot) + Exporter{}.metrics(snapshot);
    EXPECT_EQ(text.find_first_of("\xff\x7f\x80"), std::string::npos);
  }
}

Snapshot crowd(std::size_t jobs, std::size_t ranks) {
  Snapshot snapshot;
  for (std::size_t number = 0; number < jobs; ++number) {
    JobSample& job = snapshot.jobs.emplace_back();
    job.name = std::to_string(number);
    for (std::size_t id = 0; id < ranks; ++id) {
      RankSample& rank = job.ranks.emplace_back();
      rank.id = id;
      rank.rails = {{'e' + std::to_string(id)}};
      std::fill(rank.values.numbers.begin(), rank.values.numbers.end(), 10);
    }
  }
  return snapshot;
}

TEST(Exporter, HasABoundedNumberOfSeries) {
  const std::string full = Exporter{}.metrics(crowd(Exporter::kMostJobs, RailTable::kRows));
  const std::string more = Exporter{}.metrics(crowd(Exporter::kMostJobs + 9, 40));
  EXPECT_EQ(std::count(more.begin(), more.end(), '\n'), std::count(full.begin(), full.end(), '\n'));
  EXPECT_TRUE(has(more, "\nroceway_jobs_omitted 9\n"));
}

TEST(Exporter, KeepsTheTotalsOfRanksThatHaveEnded) {
  const std::string labels = R"({mpi_job="0",batch_job="",program="",user="",host=""} )";
  Exporter exporter;
  EXPECT_TRUE(has(exporter.metrics(crowd(1, 3)), "roceway_unexpected_messages" + labels + "30\n"));
  const std::string later = exporter.metrics(crowd(1, 1));
  EXPECT_TRUE(has(later, "roceway_retransmissions_total" + labels + "30\n"));
  EXPECT_TRUE(has(later, "roceway_unexpected_messages" + labels + "10\n"));
  EXPECT_FALSE(has(exporter.metrics(crowd(0, 0)), "mpi_job"));
}

TEST(Exporter, ListensOnLoopbackUnlessToldOtherwise) {
  const auto parsed = [](const std::string& text) {
    const auto address = parse_listen_address(text);
    return address ? address->text() : "refused";
  };
  for (const char* const text : {"", "9791", ":9791", "localhost", " localhost:9791"}) {
    EXPECT_EQ(parsed(text), "127.0.0.1:9791");
  }
  EXPECT_EQ(parsed("0.0.0.0:80"), "0.0.0.0:80");
  EXPECT_EQ(parsed("[::]:80"), "[::]:80");
  EXPECT_EQ(parsed("::1"), "[::1]:9791");
  for (const char* const text : {"70000", "h1:80", "10.0.0.1:", ":-1", "1.2.3:80"}) {
    EXPECT_EQ(parsed(text), "refused");
  }
}

TEST(Text, KeepsUtf8AndNothingThatSteersATerminal) {
  EXPECT_EQ(printable("né €😀"), "né €😀");
  EXPECT_EQ(printable("\n\x1b|\xc2\x9b|\xc0\xaf|\xed\xa0\x80|\xe2\x82"), "?\?|?\?|?\?|?\?\?|??");
}

std::string hurting(const fabric::LimitReadings& readings, const fabric::Demand& demand) {
  std::string names;
  for (const fabric::Limit& limit : fabric::assess_limits(readings, demand, {})) {
    if (limit.hurts) names += limit.name + ' ';
  }
  return names;
}

TEST(Limits, HurtByWhatAJobAsksOfThem) {
  using Table = fabric::TableUse;
  fabric::LimitReadings usual{8 << 20,        212'992,        4 << 20,
                              Table{9, 1024}, Table{1, 1024}, Table{0, 262'144}};
  EXPECT_EQ(hurting(usual, {100, 128, 2, 0, false}), "receive_buffer ");
  usual.receive_buffer = 4 << 20;
  usual.conntrack->used = 50;
  EXPECT_EQ(hurting(usual, {4, 128, 2, 0, true}), "locked_memory ");
  usual.locked_memory.reset();
  EXPECT_EQ(hurting(usual, {500, 128, 2, 1, true}), "neighbours_ipv4 conntrack ");
}

TEST(NicCounters, ComeFromTheRdmaPortOfTheInterface) {
  std::string folder = testing::TempDir() + "rdma-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  const auto put = [&folder](const std::string& name, const char* text) {
    const std::filesystem::path path = folder + "/mlx5_0/ports/" + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream{path} << text << '\n';
  };
  put("1/gid_attrs/ndevs/0", "absent0");
  put("1/hw_counters/np_cnp_sent", "5");
  put("1/hw_counters/out_of_sequence", "6");
  put("1/hw_counters/lifespan", "10");
  put("2/gid_attrs/ndevs/0", "absent1");
  put("2/hw_counters/packet_seq_err", "7");
  fabric::Interface link;
  link.name = "absent0";
  std::string found;
  for (const fabric::NicCounter& counter : fabric::read_nic_counters(link, folder)) {
    if (counter.value != 0)
      found += counter.name + ' ' + counter.kind + ' ' + std::to_string(counter.value) + ';';
  }
  std::filesystem::remove_all(folder);
  EXPECT_EQ(found, "np_cnp_sent ecn 5;out_of_sequence loss 6;");
  EXPECT_STREQ(fabric::kind_of_counter("rx_prio3_pause"), "pause");
  EXPECT_EQ(fabric::kind_of_counter("rx_prio3_pause_duration"), nullptr);
}

}  // namespace
}  // namespace roceway::cli
