#include "cli/stat/report.h"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/collective_tags.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/common/json.h"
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

double seconds(Duration time) noexcept { return std::chrono::duration<double>{time}.count(); }

// What has grown between two snapshots.
class Growth {
 public:
  Growth(const Snapshot& before, const Snapshot& now)
      : before_{before}, seconds_{std::max(seconds(now.time - before.time), 1e-9)} {
    for (const JobSample& job : before.jobs) {
      for (const RankSample& rank : job.ranks) earlier_[rank.id] = &rank;
    }
  }

  // The same, with each total less what it was. A rank that is new started from nothing.
  [[nodiscard]] RankSample of(RankSample rank) const {
    const auto found = earlier_.find(rank.id);
    if (found == earlier_.end()) return rank;
    const RankSample& earlier = *found->second;
    for (std::size_t i = 0; i < rank.values.numbers.size(); ++i) {
      if (counter_table()[i].kind == CounterKind::kTotal) {
        rank.values.numbers[i] -= earlier.values.numbers[i];
      }
    }
    for (std::size_t i = 0; i < std::min(rank.rails.size(), earlier.rails.size()); ++i) {
      rank.rails[i].bytes -= earlier.rails[i].bytes;
    }
    rank.time.running -= earlier.time.running;
    rank.time.waiting -= earlier.time.waiting;
    return rank;
  }
  [[nodiscard]] JobSample of(JobSample job) const {
    for (RankSample& rank : job.ranks) rank = of(std::move(rank));
    return job;
  }
  [[nodiscard]] std::uint64_t of(const fabric::NicCounter& counter) const {
    for (const fabric::NicCounter& earlier : before_.nics) {
      if (earlier.interface == counter.interface && earlier.name == counter.name) {
        return counter.value - std::min(counter.value, earlier.value);
      }
    }
    return 0;
  }
  [[nodiscard]] double rate(std::uint64_t growth) const noexcept {
    return static_cast<double>(growth) / seconds_;
  }

 private:
  const Snapshot& before_;
  double seconds_;
  std::map<std::uint64_t, const RankSample*> earlier_;
};

const char* name_of(Wait::Kind kind) noexcept {
  if (kind == Wait::Kind::kSend) return "send";
  if (kind == Wait::Kind::kProbe) return "probe";
  return kind == Wait::Kind::kTransfer ? "transfer" : "receive";
}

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
                             const statistics::TimeSpent& time, const Growth& growth) {
  const auto rate = [&growth](std::uint64_t amount) { return scaled(growth.rate(amount)); };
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

std::string describe_job(const JobSample& whole, const Growth& growth, Instant now,
                         bool every_rank) {
  const JobSample job = growth.of(whole);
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
    ranks.add(row(to_string(rank.rank), to_string(rank.pid), rank.values, rank.time, growth));
  }
  if (job.ranks.size() > 1) ranks.add(row("all", "", job.values(), job.time(), growth));
  Table rails{{"rail", "provider", "state", ">B/s", ">failovers"}};
  for (const JobRail& rail : rails_of(job.ranks)) {
    const bool for_some = rail.ranks_down != 0 && rail.ranks_down < job.ranks.size();
    rails.add(
        {rail.name, cli::name_of(rail.provider),
         cli::name_of(rail.state) + (for_some ? " for " + counted(rail.ranks_down, "rank") : ""),
         scaled(growth.rate(rail.bytes)), to_string(rail.failovers)});
  }
  text += ranks.text() + (rails.empty() ? "" : rails.text());
  for (const RankSample& rank : job.ranks) text += describe_waits(rank);
  return text;
}

// The sum of each kind, and the counters that are growing by name.
std::string describe_nics(const Snapshot& now, const Growth& growth) {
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
    sum.growth += growth.of(counter);
    if (growth.of(counter) != 0) sum.growing.push_back(counter.name);
  }
  for (const auto& [key, sum] : sums) {
    table.add({key.first, key.second, to_string(sum.total), scaled(growth.rate(sum.growth)),
               listed(sum.growing, 3)});
  }
  return table.empty() ? "" : "\nThe NICs' own counters\n" + table.text();
}

void add_counters(Json& json, const Values& values, const Values& grown, const Growth& growth) {
  Json counters;
  Json rates;
  for (std::size_t i = 0; i < values.numbers.size(); ++i) {
    const CounterInfo& counter = counter_table()[i];
    counters.set(counter.name, values.numbers[i]);
    if (counter.kind == CounterKind::kTotal) rates.set(counter.name, growth.rate(grown.numbers[i]));
  }
  json.set("counters", counters);
  json.set("per_second", rates);
}

void add_shares(Json& json, const statistics::TimeSpent& whole,
                const statistics::TimeSpent& grown) {
  json.set("waiting_share", grown.running != 0 ? grown.share() : Json{});
  json.set("waiting_share_of_run", whole.running != 0 ? whole.share() : Json{});
}

Json rank_as_json(const RankSample& rank, const Growth& growth) {
  Json waits = Json::array();
  for (const Wait& wait : rank.waits.all()) {
    const auto unless_any = [](std::int32_t value) { return value == Wait::kAny ? Json{} : value; };
    waits.push(Json::object(
        {{"kind", name_of(wait.kind)},
         {"peer", unless_any(wait.peer)},
         {"peer_host", Json::unless_empty(printable(statistics::text_of(wait.host)))},
         {"other_job", wait.other_job != 0},
         {"tag", unless_any(wait.tag)},
         {"collective", is_collective_tag(wait.tag) ? collective_name(wait.tag) : Json{}},
         {"communicator", wait.context},
         {"bytes", wait.bytes}}));
  }
  Json json = Json::object({{"rank", rank.rank},
                            {"pid", rank.pid},
                            {"stopped", rank.stopped},
                            {"waiting_seconds", is_waiting(rank) ? seconds(rank.waits.quiet) : 0.0},
                            {"waits", waits}});
  add_shares(json, rank.time, growth.of(rank).time);
  add_counters(json, rank.values, growth.of(rank).values, growth);
  return json;
}

Json job_as_json(const JobSample& job, const Growth& growth) {
  Json rails = Json::array();
  for (const JobRail& rail : rails_of(job.ranks)) {
    rails.push(Json::object({{"name", rail.name},
                             {"provider", cli::name_of(rail.provider)},
                             {"state", cli::name_of(rail.state)},
                             {"bytes", rail.bytes},
                             {"failovers", rail.failovers}}));
  }
  Json ranks = Json::array();
  for (const RankSample& rank : job.ranks) ranks.push(rank_as_json(rank, growth));
  Json json = Json::object({{"job", job.name},
                            {"batch_job", Json::unless_empty(job.batch_job)},
                            {"program", job.program},
                            {"user", job.user},
                            {"host", job.host},
                            {"size", job.size != 0 ? job.size : Json{}},
                            {"rails", rails},
                            {"ranks", ranks}});
  add_shares(json, job.time(), growth.of(job).time());
  add_counters(json, job.values(), growth.of(job).values(), growth);
  return json;
}

}  // namespace

std::string stat_as_text(const Snapshot& before, const Snapshot& now, bool every_rank) {
  const Growth growth{before, now};
  std::string text = (now.jobs.empty() ? "No job" : counted(now.jobs.size(), "job")) + " on " +
                     printable(host_name()) + (geteuid() == 0 ? "\n" : " that this user may see\n");
  for (const JobSample& job : now.jobs) text += describe_job(job, growth, now.time, every_rank);
  return text + describe_nics(now, growth);
}

std::string stat_as_json(const Snapshot& before, const Snapshot& now) {
  const Growth growth{before, now};
  Json jobs = Json::array();
  for (const JobSample& job : now.jobs) jobs.push(job_as_json(job, growth));
  Json nics = Json::array();
  for (const fabric::NicCounter& counter : now.nics) {
    nics.push(Json::object({{"interface", counter.interface},
                            {"counter", counter.name},
                            {"kind", counter.kind},
                            {"value", counter.value},
                            {"per_second", growth.rate(growth.of(counter))}}));
  }
  return Json::object(
             {{"host", host_name()}, {"jobs", jobs}, {"nics", nics}, {"refused", now.refusals}})
      .text();
}

}  // namespace roceway::cli
