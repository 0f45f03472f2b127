// A rank's statistics segment, from its publisher to what `roceway stat` reads of it.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>

#include "cli/stat/prometheus.h"
#include "cli/stat/report.h"
#include "statistics/publisher.h"

namespace roceway::statistics {
namespace {

using cli::Exporter;
using cli::Snapshot;
using testing::HasSubstr;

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
  Descriptor file{memfd_create(kSegmentName, MFD_ALLOW_SEALING)};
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
  EXPECT_THAT(stat_as_json(before, now), HasSubstr("\"retransmissions\": 2.5"));
  EXPECT_THAT(stat_as_text(before, now, false), HasSubstr("e0    verbs     down"));
  publisher.withdraw();
  EXPECT_TRUE(own_snapshot().jobs.empty());
}

TEST(Statistics, OfAnotherVersionAreRefusedByName) {
  Header header = Header::own();
  header.version = 77;
  set_text(header.release, "9.8.7");
  const Descriptor file = make_segment(std::as_bytes(std::span{&header, 1}), F_SEAL_SHRINK);
  const Snapshot snapshot = own_snapshot();
  EXPECT_TRUE(snapshot.jobs.empty());
  EXPECT_THAT(snapshot.refusals.at(0), HasSubstr("runs Roceway 9.8.7 (statistics version 77,"));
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
  const auto segment = std::make_unique<Segment>();
  const MutableBytes bytes = std::as_writable_bytes(std::span{segment.get(), 1});
  for (const int filler : {0xff, 0x7f, 0x80, 0x0a, 0x22}) {
    std::fill(bytes.begin(), bytes.end(), static_cast<std::byte>(filler));
    segment->header = Header::own();
    segment->identity.pid = getpid();
    set_text(segment->identity.host, host_name());
    const Descriptor unsealed = make_segment(bytes, 0);
    const Descriptor sealed = make_segment(bytes, F_SEAL_SHRINK);
    const Snapshot snapshot = own_snapshot();
    ASSERT_EQ(snapshot.jobs.at(0).ranks.size(), 1U);
    const std::string text = stat_as_text(snapshot, snapshot, true) +
                             stat_as_json(snapshot, snapshot) + Exporter{}.metrics(snapshot);
    EXPECT_EQ(text.find_first_of("\xff\x7f\x80"), std::string::npos);
  }
}

}  // namespace
}  // namespace roceway::statistics
