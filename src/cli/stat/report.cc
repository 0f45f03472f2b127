#include "cli/stat/report.h"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/collective_tags.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/stat/interval.h"
#include "diagnosis/wording.h"
#include "statistics/segment.h"

namespace roceway::cli {
namespace {

using statistics::JobSample;
using statistics::RankSample;
using statistics::Values;
using statistics::Wait;
using std::to_string;
using C = Counters;

constexpr std::size_t kMostRanksUnasked = 16;

std::string describe(const Wait& wait) {
  const std::string peer = wait.peer == Wait::kAny
                               ? "any rank"
                               : "rank " + to_string(wait.peer) +
                                     (wait.other_job != 0 ? " of another job" : "") + " on " +
                                     printable(statistics::text_of(wait.host));
  if (wait.kind == Wait::Kind::kTransfer) return "for the data of a message from " + peer;
  const std::string envelope = peer + (is_collective_tag(wait.tag) ? ", in " : ", ") +
                               diagnosis::name_tag(wait.tag) + ", " +
                               diagnosis::name_communicator(wait.context);
  if (wait.kind == Wait::Kind::kProbe) return "in a probe for " + envelope;
  return (wait.kind == Wait::Kind::kSend ? "to send to " : "to receive from ") + envelope + ", " +
         counted(wait.bytes, "byte");
}

std::string describe_waits(const RankSample& rank) {
  const std::string who = "  rank " + to_string(rank.rank);
  std::string text = rank.stopped ? who + " is stopped, by a signal or a debugger\n" : "";
  if (!is_waiting(rank)) return text;
  for (const Wait& wait : rank.waits.all()) {
    text +=
        who + " has waited " + diagnosis::name_time(rank.waits.quiet) + ' ' + describe(wait) + '\n';
  }
  return rank.waits.full() ? text + who + " may wait for more\n" : text;
}

std::vector<std::string> row(std::string rank, std::string pid, const Values& v,
                             const statistics::TimeSpent& time, const Interval& interval) {
  const auto rate = [&interval](std::uint64_t amount) { return scaled(interval.rate(amount)); };
  return {std::move(rank),
          std::move(pid),
          rate(v[&C::sends_network] + v[&C::sends_shared_memory]),
          rate(v[&C::bytes_sent] + v[&C::nic_bytes_sent]),
          rate(v[&C::bytes_received] + v[&C::nic_bytes_received]),
          rate(v[&C::retransmissions]),
          rate(v[&C::cnps_received]),
          rate(v[&C::credit_stalls]),
          to_string(v[&C::unexpected_messages]),
          time.running != 0 ? percent(time.share()) : "-"};
}

std::string describe_job(const JobSample& whole, const Interval& interval, Instant now,
                         bool every_rank) {
  const JobSample job = interval.growth(whole);
  std::string text = "\nJob " + job.name +
                     (job.batch_job.empty() ? "" : " (batch job " + job.batch_job + ')') + ": " +
                     job.program + " of " + job.user + " on " + job.host + ", " +
                     (job.size > job.ranks.size() ? to_string(job.ranks.size()) + " of " : "") +
                     counted(std::max<std::size_t>(job.size, job.ranks.size()), "rank") + ", for " +
                     diagnosis::name_time(now - std::clamp(job.start, Instant{}, now)) + '\n';
  Table ranks{{">rank", ">pid", ">sends/s", ">B/s out", ">B/s in", ">resent/s", ">CNPs/s",
               ">stalls/s", ">unexpected", ">waiting"}};
  for (const RankSample& rank : job.ranks) {
    if (!every_rank && job.ranks.size() > kMostRanksUnasked) break;
    ranks.add(row(to_string(rank.rank), to_string(rank.pid), rank.values, rank.time, interval));
  }
  if (job.ranks.size() > 1) ranks.add(row("all", "", job.values(), job.time(), interval));
  Table rails{{"rail", "provider", "state", ">B/s", ">failovers"}};
  for (const JobRail& rail : rails_of(job.ranks)) {
    const bool for_some = rail.ranks_down != 0 && rail.ranks_down < job.ranks.size();
    rails.add({rail.name, name_of(rail.provider),
               name_of(rail.state) + (for_some ? " for " + counted(rail.ranks_down, "rank") : ""),
               scaled(interval.rate(rail.bytes)), to_string(rail.failovers)});
  }
  text += ranks.text() + (rails.empty() ? "" : rails.text());
  for (const RankSample& rank : job.ranks) text += describe_waits(rank);
  return text;
}

// The sum of each kind, and the counters that are growing by name.
std::string describe_nics(const Snapshot& now, const Interval& interval) {
  Table table{{"interface", "kind", ">total", ">a second", "growing"}};
  struct Sum {
    std::uint64_t total = 0;
    std::uint64_t growth = 0;
    std::vector<std::string> growing;
  };
  std::map<std::pair<std::string, std::string>, Sum> sums;
  for (const fabric::NicCounter& counter : now.nics) {
    Sum& sum = sums[{counter.interface, counter.kind}];
    sum.total += counter.value;
    sum.growth += interval.growth(counter);
    if (interval.growth(counter) != 0) sum.growing.push_back(counter.name);
  }
  for (const auto& [key, sum] : sums) {
    table.add({key.first, key.second, to_string(sum.total), scaled(interval.rate(sum.growth)),
               listed(sum.growing, 3)});
  }
  return table.empty() ? "" : "\nThe NICs' own counters\n" + table.text();
}

}  // namespace

std::string stat_as_text(const Snapshot& before, const Snapshot& now, bool every_rank) {
  const Interval interval{before, now};
  std::string text = (now.jobs.empty() ? "No job" : counted(now.jobs.size(), "job")) + " on " +
                     printable(host_name()) + (geteuid() == 0 ? "\n" : " that this user may see\n");
  for (const JobSample& job : now.jobs) text += describe_job(job, interval, now.time, every_rank);
  return text + describe_nics(now, interval);
}

}  // namespace roceway::cli
