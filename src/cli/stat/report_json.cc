// The output of `roceway stat --json`.
#include "base/collective_tags.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/common/json.h"
#include "cli/stat/interval.h"
#include "cli/stat/report.h"
#include "statistics/segment.h"

namespace roceway::cli {
namespace {

using statistics::JobSample;
using statistics::RankSample;
using statistics::Values;
using statistics::Wait;

const char* kind_name(Wait::Kind kind) noexcept {
  if (kind == Wait::Kind::kSend) return "send";
  if (kind == Wait::Kind::kProbe) return "probe";
  return kind == Wait::Kind::kTransfer ? "transfer" : "receive";
}

void add_counters(Json& json, const Values& values, const Values& grown, const Interval& interval) {
  Json counters;
  Json rates;
  for (std::size_t i = 0; i < values.numbers.size(); ++i) {
    const CounterInfo& counter = counter_table()[i];
    counters.set(counter.name, values.numbers[i]);
    if (counter.kind == CounterKind::kTotal)
      rates.set(counter.name, interval.rate(grown.numbers[i]));
  }
  json.set("counters", counters);
  json.set("per_second", rates);
}

void add_shares(Json& json, const statistics::TimeSpent& whole,
                const statistics::TimeSpent& grown) {
  json.set("waiting_share", grown.running != 0 ? grown.share() : Json{});
  json.set("waiting_share_of_run", whole.running != 0 ? whole.share() : Json{});
}

Json rank_as_json(const RankSample& rank, const Interval& interval) {
  Json waits = Json::array();
  for (const Wait& wait : rank.waits.all()) {
    const auto unless_any = [](std::int32_t value) { return value == Wait::kAny ? Json{} : value; };
    waits.push(Json::object(
        {{"kind", kind_name(wait.kind)},
         {"peer", unless_any(wait.peer)},
         {"peer_host", Json::unless_empty(printable(statistics::text_of(wait.host)))},
         {"other_job", wait.other_job != 0},
         {"tag", unless_any(wait.tag)},
         {"collective", is_collective_tag(wait.tag) ? collective_name(wait.tag) : Json{}},
         {"communicator", wait.context},
         {"bytes", wait.bytes}}));
  }
  Json json =
      Json::object({{"rank", rank.rank},
                    {"pid", rank.pid},
                    {"stopped", rank.stopped},
                    {"waiting_seconds", is_waiting(rank) ? in_seconds(rank.waits.quiet) : 0.0},
                    {"waits", waits}});
  add_shares(json, rank.time, interval.growth(rank).time);
  add_counters(json, rank.values, interval.growth(rank).values, interval);
  return json;
}

Json job_as_json(const JobSample& job, const Interval& interval) {
  Json rails = Json::array();
  for (const JobRail& rail : rails_of(job.ranks)) {
    rails.push(Json::object({{"name", rail.name},
                             {"provider", name_of(rail.provider)},
                             {"state", name_of(rail.state)},
                             {"bytes", rail.bytes},
                             {"failovers", rail.failovers}}));
  }
  Json ranks = Json::array();
  for (const RankSample& rank : job.ranks) ranks.push(rank_as_json(rank, interval));
  Json json = Json::object({{"job", job.name},
                            {"batch_job", Json::unless_empty(job.batch_job)},
                            {"program", job.program},
                            {"user", job.user},
                            {"host", job.host},
                            {"size", job.size != 0 ? job.size : Json{}},
                            {"rails", rails},
                            {"ranks", ranks}});
  add_shares(json, job.time(), interval.growth(job).time());
  add_counters(json, job.values(), interval.growth(job).values(), interval);
  return json;
}

}  // namespace

std::string stat_as_json(const Snapshot& before, const Snapshot& now) {
  const Interval interval{before, now};
  Json jobs = Json::array();
  for (const JobSample& job : now.jobs) jobs.push(job_as_json(job, interval));
  Json nics = Json::array();
  for (const fabric::NicCounter& counter : now.nics) {
    nics.push(Json::object({{"interface", counter.interface},
                            {"counter", counter.name},
                            {"kind", counter.kind},
                            {"value", counter.value},
                            {"per_second", interval.rate(interval.growth(counter))}}));
  }
  return Json::object(
             {{"host", host_name()}, {"jobs", jobs}, {"nics", nics}, {"refused", now.refusals}})
      .text();
}

}  // namespace roceway::cli
