#include "cli/stat/prometheus.h"

#include <algorithm>

#include "base/text.h"
#include "roceway_config.h"

namespace roceway::cli {
namespace {

using statistics::JobSample;
using statistics::RankSample;

std::string label(const char* name, const std::string& value) {
  std::string text = std::string{name} + "=\"";
  for (const char c : printable(value)) {
    if (c == '"' || c == '\\') text += '\\';
    text += c;
  }
  return text + '"';
}

// The format wants all samples of a metric together.
class Page {
 public:
  void add(const std::string& name, const char* help, const std::string& labels,
           std::uint64_t value) {
    add(name, help, labels, std::to_string(value));
  }
  void add(const std::string& name, const char* help, const std::string& labels,
           const std::string& value) {
    const std::string full = "roceway_" + name;
    std::string& text = metrics_[full];
    if (text.empty()) {
      text = "# HELP " + full + ' ' + help + ".\n# TYPE " + full +
             (name.ends_with("_total") ? " counter\n" : " gauge\n");
    }
    text += full + (labels.empty() ? "" : '{' + labels + '}') + ' ' + value + '\n';
  }
  [[nodiscard]] std::string text() const {
    std::string all;
    for (const auto& [name, text] : metrics_) all += text;
    return all;
  }

 private:
  std::map<std::string, std::string> metrics_;
};

// The job's label is mpi_job, because `job` is Prometheus's own.
std::string labels_of(const JobSample& job) {
  return label("mpi_job", job.name) + ',' + label("batch_job", job.batch_job) + ',' +
         label("program", job.program) + ',' + label("user", job.user) + ',' +
         label("host", job.host);
}

RankSample as_ended(RankSample rank) {
  rank.values = rank.values.without_levels();
  for (statistics::RailSample& rail : rank.rails) rail.state = RailState::kIdle;
  return rank;
}

void add_job(Page& page, const std::string& labels, const JobSample& job, const JobSample& ever) {
  const auto count = [&job](auto is_such) {
    return static_cast<std::uint64_t>(std::count_if(job.ranks.begin(), job.ranks.end(), is_such));
  };
  page.add("ranks", "Ranks of the job that run on this host", labels, job.ranks.size());
  page.add("ranks_waiting", "Ranks that wait for a peer, and have posted nothing for a while",
           labels, count(is_waiting));
  page.add("ranks_stopped", "Ranks that a signal or a debugger has stopped", labels,
           count([](const RankSample& rank) { return rank.stopped; }));
  const statistics::TimeSpent time = ever.time();
  const auto in_seconds = [](std::uint64_t total) {
    return fixed(static_cast<double>(total) / 1e9, 6);
  };
  page.add("running_seconds_total", "The time since MPI_Init, summed over the ranks", labels,
           in_seconds(time.running));
  page.add("waiting_seconds_total", "The time spent waiting in MPI, summed over the ranks", labels,
           in_seconds(time.waiting));
  page.add("waiting_ratio", "The share of the ranks' time so far that was spent waiting in MPI",
           labels, fixed(time.share(), 4));
  const statistics::Values values = ever.values();
  for (std::size_t i = 0; i < values.numbers.size(); ++i) {
    const CounterInfo& counter = counter_table()[i];
    page.add(counter.name + std::string{counter.kind == CounterKind::kTotal ? "_total" : ""},
             counter.help, labels, values.numbers[i]);
  }
  for (const JobRail& rail : rails_of(ever.ranks)) {
    const std::string own =
        labels + ',' + label("rail", rail.name) + ',' + label("provider", name_of(rail.provider));
    page.add("rail_up", "0 if the rail is down for any of the job's ranks on this host", own,
             rail.state == RailState::kDown ? 0 : 1);
    page.add("rail_bytes_total", "Bytes that ranks sent, wrote or read over the rail", own,
             rail.bytes);
    page.add("rail_failovers_total", "Times that a connection moved away from the rail", own,
             rail.failovers);
  }
}

}  // namespace

std::string Exporter::metrics(const Snapshot& snapshot) {
  Page page;
  decltype(seen_) running;
  for (const JobSample& job : snapshot.jobs) {
    const std::string labels = labels_of(job);
    if (running.size() == kMostJobs || running.contains(labels)) continue;
    auto& ranks = running[labels] = std::move(seen_[labels]);
    for (auto& [id, rank] : ranks) rank = as_ended(std::move(rank));
    for (const RankSample& rank : job.ranks) ranks[rank.id] = rank;
    JobSample ever;
    for (const auto& [id, rank] : ranks) ever.ranks.push_back(rank);
    add_job(page, labels, job, ever);
  }
  seen_ = std::move(running);
  page.add("build_info", "The version of the exporter", label("version", PACKAGE_VERSION), 1);
  page.add("jobs", "Jobs that run on this host", "", snapshot.jobs.size());
  page.add("jobs_omitted", "Jobs that have no series, because there are too many", "",
           snapshot.jobs.size() - seen_.size());
  page.add("processes_refused", "Processes whose statistics are of another version", "",
           snapshot.refusals.size());
  for (const fabric::NicCounter& counter : snapshot.nics) {
    page.add("interface_events_total", "What an interface's driver counts of loss, pauses and ECN",
             label("interface", counter.interface) + ',' + label("kind", counter.kind) + ',' +
                 label("counter", counter.name),
             counter.value);
  }
  return page.text();
}

}  // namespace roceway::cli
