#include "check/check.h"

#include <algorithm>

#include "base/error.h"
#include "base/os/files.h"
#include "base/text.h"
#include "check/archive.h"
#include "check/measure.h"
#include "check/pmix_job.h"
#include "check/schedule.h"
#include "fabric/netlink/dcb.h"
#include "fabric/system_host.h"
#include "wire/mtu.h"

namespace roceway::check {
namespace {

constexpr Duration kLauncherTimeout = 60s;

RailInfo describe_rail(const fabric::Survey& survey, const fabric::Rail& rail, const Setup& setup,
                       HostInfo& host) {
  RailInfo info{.interface = fabric::link_name(rail.interface), .address = rail.address};
  info.prefix = static_cast<std::uint8_t>(rail.prefix);
  info.mtu = info.roce_mtu = wire::mtu_within(rail.mtu, true);
  info.nic = rail.nic;
  info.doubtful = rail.doubtful;
  info.nic_has_v2 = rail.versions.v2;
  // A software device names the interface that it sits on.
  info.nic_is_hardware =
      rail.nic != 0 &&
      read_line("/sys/class/infiniband/" + survey.port_of(rail).device + "/parent").empty();
  const fabric::Interface* const link = survey.link_of(rail);
  if (link == nullptr) return info;
  info.mtu = link->mtu;
  info.megabits = fabric::speed_of(survey.links(), *link).value_or(0);
  if (const auto dcb = fabric::read_dcb(link->port)) {
    info.pfc = dcb->pfc;
    const auto priority = dcb->priority(host.dscp);
    info.priority = static_cast<std::uint8_t>(priority.value_or(kNone));
    // Where the DSCP does not decide, a NIC's packets have the priority of their service level.
    const unsigned in_force = priority.value_or(rail.nic != 0 ? setup.settings.service_level : 0);
    info.misses_pause = dcb->pfc != 0 && (dcb->pfc >> in_force & 1) == 0;
  }
  if (const auto port = setup.switches.find(link->port); port != setup.switches.end()) {
    for (const std::string& text : port->second.mismatches(*link, info.pfc)) {
      if (std::ranges::count(host.switch_mismatches, text) == 0)
        host.switch_mismatches.push_back(text);
    }
  }
  return info;
}

class CheckRun {
 public:
  CheckRun(const Setup& setup, const Observer& observer) : setup_{setup}, observer_{observer} {}

  void run(const Thresholds& thresholds) {
    const Instant start = std::chrono::steady_clock::now();
    exchange_host_info();
    follow("roceway.plan", "roceway.results",
           {.turns = choose_turns(hosts(), setup_.rounds), .only = {}});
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

  // A host that cannot take part says so in its card, and stays, so that the rest are checked.
  HostInfo open() {
    HostInfo info;
    info.name = host_name();
    info.setting_warnings = setup_.warnings;
    try {
      if (!setup_.problem.empty()) throw Error{setup_.problem};
      survey_.emplace(settings_);
      for (const fabric::Interface& link : survey_->links()) {
        if (!link.running) info.links_down.push_back(link.name);
      }
      if (!survey_->problem().empty()) throw Error{survey_->problem()};
      host_.emplace(settings_);
      endpoint_.emplace(*survey_, settings_);
    } catch (const Error& error) {
      info.problem = error.what();
      return info;
    }
    endpoint_->fill_in(info);
    info.dscp = survey_->traffic_class().dscp();
    info.dscp_is_a_guess = survey_->traffic_class().is_a_guess;
    for (const fabric::Rail& rail : survey_->rails()) {
      info.rails.push_back(describe_rail(*survey_, rail, setup_, info));
    }
    if (survey_->nics().empty() && settings_.nic != NicUse::kOff) {
      for (const device::NicPort& port : survey_->ports()) {
        info.nic_problems.push_back(port.name() + ": " + port.problem);
      }
    }
    for (const fabric::Limit& limit : survey_->limits(job_.hosts())) {
      if (limit.hurts)
        info.advice.push_back(limit.name + " is too low. " + limit.harm + ". " + limit.remedy);
    }
    return info;
  }

  void exchange_host_info() {
    constexpr const char* kKey = "roceway.host";
    const bool takes_part = job_.is_first_on_host();
    job_.exchange(kKey, save(takes_part ? open() : HostInfo{}), 2 * kLauncherTimeout, serve_);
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

  // All ranks follow the plan that rank 0 has, and it gets the results.
  void follow(const char* plan_key, const char* results_key, Plan own_plan) {
    const std::vector<std::byte> nothing;
    for (const HostInfo& host : fabric_.hosts) {
      own_plan.most_rails = std::max<std::uint32_t>(own_plan.most_rails, host.rails.size());
    }
    job_.exchange(plan_key, job_.rank() == 0 ? save(own_plan) : nothing, kLauncherTimeout, serve_);
    const auto plan = load<Plan>(job_.get(plan_key, 0), "rank 0");
    if (plan.turns.empty()) return;
    if (plan.only.empty()) fabric_.turns = plan.turns;
    HostResults results;
    for (const std::uint32_t turn : plan.turns) {
      if (job_.rank() == 0) show_progress(plan, turn);
      if (endpoint_) take_turn(plan, turn, results.measurements);
      job_.barrier(kLauncherTimeout + plan.most_rails * kLongestMeasurement, serve_);
    }
    if (endpoint_) results.heard = endpoint_->heard();
    job_.exchange(results_key, hosts() != 0 ? save(results) : nothing, kLauncherTimeout, serve_);
    for (std::uint32_t host = 0; job_.rank() == 0 && host < hosts(); ++host) {
      results = load<HostResults>(job_.get(results_key, ranks_[host]), fabric_.hosts[host].name);
      fabric_.heard[host] = std::move(results.heard);
      for (Measurement& measurement : results.measurements) {
        plan.only.empty() ? fabric_.measurements.push_back(std::move(measurement))
                          : add_second_pass(fabric_, measurement);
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

  void take_turn(const Plan& plan, std::uint32_t turn, std::vector<Measurement>& measurements) {
    const auto target = target_in(turn, own_, hosts());
    if (!target) return;
    const Routes routes = [this](std::size_t index, const IpAddress& remote) {
      const fabric::Rail& rail = survey_->rails()[index];
      return host_->source_for(remote) == rail.address || host_->leads_to(rail, remote);
    };
    for (const Path& path : paths_between(fabric_.hosts, own_, *target, routes)) {
      const bool again = std::find(plan.only.begin(), plan.only.end(), path) != plan.only.end();
      if (again || plan.only.empty())
        measurements.push_back(measure(*endpoint_, fabric_, path, again));
    }
  }

  const Setup& setup_;
  const Settings& settings_ = setup_.settings;
  const Observer& observer_;
  PmixJob job_;
  std::optional<fabric::Survey> survey_;
  std::optional<fabric::SystemHost> host_;
  std::optional<Endpoint> endpoint_;
  const PmixJob::Serve serve_ = [this](const Wakeups& wakeups) {
    if (endpoint_) return endpoint_->serve(wakeups);
    Wakeups own = wakeups;
    wait_for(own);
  };
  Fabric fabric_;  // Only rank 0 has the measurements, and a rank that takes no part has nothing.
  std::vector<std::uint32_t> ranks_;  // By host.
  std::uint32_t own_ = 0;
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
