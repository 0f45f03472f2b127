// The Prometheus exporter of `roceway stat`.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "cli/stat/metrics_server.h"
#include "cli/stat/prometheus.h"

namespace roceway::cli {
namespace {

using statistics::JobSample;
using statistics::RankSample;
using testing::HasSubstr;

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
  EXPECT_THAT(more, HasSubstr("\nroceway_jobs_omitted 9\n"));
}

TEST(Exporter, KeepsTheTotalsOfRanksThatHaveEnded) {
  const std::string labels = R"({mpi_job="0",batch_job="",program="",user="",host=""} )";
  Exporter exporter;
  EXPECT_THAT(exporter.metrics(crowd(1, 3)),
              HasSubstr("roceway_unexpected_messages" + labels + "30\n"));
  const std::string later = exporter.metrics(crowd(1, 1));
  EXPECT_THAT(later, HasSubstr("roceway_retransmissions_total" + labels + "30\n"));
  EXPECT_THAT(later, HasSubstr("roceway_unexpected_messages" + labels + "10\n"));
  EXPECT_THAT(exporter.metrics(crowd(0, 0)), testing::Not(HasSubstr("mpi_job")));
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

}  // namespace
}  // namespace roceway::cli
