#include "check/check.h"

#include <algorithm>

#include "base/text.h"
#include "check/archive.h"
#include "check/local_host.h"
#include "check/measure.h"
#include "check/pmix_job.h"
#include "check/schedule.h"

namespace roceway::check {
namespace {

// How long a barrier may take beyond the measurements that it waits for.
constexpr Duration kLauncherTimeout = 60s;

// Keeps the ranks in step through the plans, and collects the results at rank 0.
class CheckRun {
 public:
  CheckRun(const Setup& setup, const Observer& observer) : setup_{setup}, observer_{observer} {}

  void run(const Thresholds& thresholds) {
    const Instant start = std::chrono::steady_clock::now();
    exchange_host_info();
    follow("roceway.plan", "roceway.results", first_plan(fabric_, setup_.rounds));
    // Pairs of one round may have disturbed each other, and a rare loss needs more samples.
    follow("roceway.plan.2", "roceway.results.2", plan_for(fabric_, suspects(fabric_, thresholds)));
    if (job_.rank() == 0) {
      std::vector<Finding> findings = diagnose(fabric_, thresholds);
      observer_.on_report(
          {fabric_, rounds(), std::move(findings), std::chrono::steady_clock::now() - start});
    }
    job_.barrier(kLauncherTimeout, serve_);
    PmixJob::leave();
  }

 private:
  [[nodiscard]] std::uint32_t hosts() const noexcept {
    return static_cast<std::uint32_t>(fabric_.hosts.size());
  }

  [[nodiscard]] std::uint32_t rounds() const noexcept {
    return static_cast<std::uint32_t>(fabric_.turns.size() / 2);
  }

  void exchange_host_info() {
    constexpr const char* kKey = "roceway.host";
    const bool takes_part = job_.is_first_on_host();
    if (takes_part) local_.emplace(setup_, job_.hosts());
    job_.exchange(kKey, save(local_ ? local_->info() : HostInfo{}), 2 * kLauncherTimeout, serve_);
    for (std::uint32_t rank = 0; takes_part && rank < job_.size(); ++rank) {
      auto info = load<HostInfo>(job_.get(kKey, rank), "rank " + std::to_string(rank));
      if (info.name.empty()) continue;
      if (rank == job_.rank()) own_ = hosts();
      info.name = printable(info.name);
      fabric_.hosts.push_back(std::move(info));
      ranks_.push_back(rank);
    }
    fabric_.heard.resize(hosts());
  }

  // Every rank follows the plan that rank 0 passes as `own_plan`, and rank 0 gets the results.
  void follow(const char* plan_key, const char* results_key, const Plan& own_plan) {
    const std::vector<std::byte> nothing;
    job_.exchange(plan_key, job_.rank() == 0 ? save(own_plan) : nothing, kLauncherTimeout, serve_);
    const auto plan = load<Plan>(job_.get(plan_key, 0), "rank 0");
    if (plan.turns.empty()) return;
    if (plan.only.empty()) fabric_.turns = plan.turns;
    const HostResults results = take_turns(plan);
    job_.exchange(results_key, hosts() != 0 ? save(results) : nothing, kLauncherTimeout, serve_);
    if (job_.rank() == 0) collect_results(results_key, plan);
  }

  HostResults take_turns(const Plan& plan) {
    HostResults results;
    for (const std::uint32_t turn : plan.turns) {
      if (job_.rank() == 0) show_progress(plan, turn);
      if (const auto target = local_ ? target_in(turn, own_, hosts()) : std::nullopt) {
        std::ranges::move(local_->measure_paths(fabric_, plan, own_, *target),
                          std::back_inserter(results.measurements));
      }
      job_.barrier(kLauncherTimeout + plan.most_rails * kLongestMeasurement, serve_);
    }
    if (local_) results.heard = local_->heard();
    return results;
  }

  void collect_results(const char* key, const Plan& plan) {
    for (std::uint32_t host = 0; host < hosts(); ++host) {
      auto results = load<HostResults>(job_.get(key, ranks_[host]), fabric_.hosts[host].name);
      fabric_.heard[host] = std::move(results.heard);
      for (Measurement& measurement : results.measurements) {
        if (plan.only.empty()) {
          fabric_.measurements.push_back(std::move(measurement));
        } else {
          add_second_pass(fabric_, measurement);
        }
      }
    }
  }

  void show_progress(const Plan& plan, std::uint32_t turn) const {
    if (plan.only.empty() && turn % 2 == 0) {
      const auto done = std::ranges::find(plan.turns, turn) - plan.turns.begin();
      observer_.on_progress("round " + std::to_string(done / 2 + 1) + " of " +
                            std::to_string(rounds()));
    } else if (!plan.only.empty() && turn == plan.turns.front()) {
      observer_.on_progress("measuring " + counted(plan.only.size(), "doubtful path") + " again");
    }
  }

  const Setup& setup_;
  const Observer& observer_;
  PmixJob job_;
  std::optional<LocalHost> local_;  // Only the first rank of each host takes part.
  const PmixJob::Serve serve_ = [this](const Wakeups& wakeups) {
    if (local_) {
      local_->serve(wakeups);
    } else {
      wait_for(wakeups);
    }
  };
  Fabric fabric_;  // Only rank 0 has the measurements, and a rank that takes no part has nothing.
  std::vector<std::uint32_t> ranks_;  // The rank that takes part on each host.
  std::uint32_t own_ = 0;             // This host's index in fabric_.hosts.
};

}  // namespace

bool Report::has_fault() const noexcept {
  return std::any_of(findings.begin(), findings.end(),
                     [](const Finding& finding) { return finding.is_fault; });
}

void run_check(const Setup& setup, const Thresholds& thresholds, const Observer& observer) {
  CheckRun{setup, observer}.run(thresholds);
}

}  // namespace roceway::check
