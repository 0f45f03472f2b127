#include "check/check.h"

#include <algorithm>

#include "base/error.h"
#include "base/os/files.h"
#include "base/text.h"
#include "check/archive.h"
#include "check/measure.h"
#include "check/schedule.h"
#include "check/team.h"
#include "fabric/netlink/dcb.h"
#include "fabric/system_host.h"
#include "wire/mtu.h"

namespace roceway::check {
namespace {

constexpr Duration kLauncherPatience = 60s;

RailInfo describe_rail(const fabric::Survey& survey, const fabric::Rail& rail, const Setup& setup,
                       HostInfo& host) {
  RailInfo card{.interface = fabric::link_name(rail.interface), .address = rail.address};
  card.prefix = static_cast<std::uint8_t>(rail.prefix);
  card.mtu = card.roce_mtu = wire::mtu_within(rail.mtu, true);
  card.nic = rail.nic;
  card.doubtful = rail.doubtful;
  card.nic_has_v2 = rail.versions.v2;
  // A software device names the interface that it sits on.
  card.nic_is_hardware =
      rail.nic != 0 &&
      read_line("/sys/class/infiniband/" + survey.port_of(rail).device + "/parent").empty();
  const fabric::Interface* const link = survey.link_of(rail);
  if (link == nullptr) return card;
  card.mtu = link->mtu;
  card.megabits = link->megabits.value_or(0);
  if (const auto dcb = fabric::read_dcb(link->port)) {
    card.pfc = dcb->pfc;
    const auto priority = dcb->priority(host.dscp);
    card.priority = static_cast<std::uint8_t>(priority.value_or(kNone));
    // Where the DSCP does not decide, a NIC's packets have the priority of their service level.
    const unsigned in_force = priority.value_or(rail.nic != 0 ? setup.settings.service_level : 0);
    card.misses_pause = dcb->pfc != 0 && (dcb->pfc >> in_force & 1) == 0;
  }
  if (const auto port = setup.switches.find(link->port); port != setup.switches.end()) {
    for (const std::string& text : port->second.mismatches(*link, card.pfc)) {
      if (std::ranges::count(host.switch_mismatches, text) == 0)
        host.switch_mismatches.push_back(text);
    }
  }
  return card;
}

class Member {
 public:
  Member(const Setup& setup, const Observer& observer) : setup_{setup}, observer_{observer} {}

  void run(const Thresholds& thresholds) {
    const Instant start = std::chrono::steady_clock::now();
    exchange_cards();
    follow("roceway.plan", "roceway.results",
           {.turns = choose_turns(hosts(), setup_.rounds), .only = {}});
    // Pairs of one round may have disturbed each other, and a rare loss needs more samples.
    follow("roceway.plan.2", "roceway.results.2", plan_for(fabric_, suspects(fabric_, thresholds)));
    if (team_.rank() == 0) {
      std::vector<Finding> findings = diagnose(fabric_, thresholds);
      observer_.on_report(
          {fabric_, rounds(), std::move(findings), std::chrono::steady_clock::now() - start});
    }
    team_.meet(kLauncherPatience, serve_);
    Team::leave();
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
    HostInfo card;
    card.name = host_name();
    card.setting_warnings = setup_.warnings;
    try {
      if (!setup_.problem.empty()) throw Error{setup_.problem};
      survey_.emplace(settings_);
      for (const fabric::Interface& link : survey_->links()) {
        if (!link.running) card.links_down.push_back(link.name);
      }
      if (!survey_->problem().empty()) throw Error{survey_->problem()};
      host_.emplace(settings_);
      station_.emplace(*survey_, settings_);
    } catch (const Error& error) {
      card.problem = error.what();
      return card;
    }
    station_->fill_in(card);
    card.dscp = survey_->traffic_class().dscp();
    card.dscp_is_a_guess = survey_->traffic_class().is_a_guess;
    for (const fabric::Rail& rail : survey_->rails()) {
      card.rails.push_back(describe_rail(*survey_, rail, setup_, card));
    }
    if (survey_->nics().empty() && settings_.nic != NicUse::kOff) {
      for (const device::NicPort& port : survey_->ports()) {
        card.nic_problems.push_back(port.name() + ": " + port.problem);
      }
    }
    for (const fabric::Limit& limit : survey_->limits(team_.hosts())) {
      if (limit.hurts)
        card.advice.push_back(limit.name + " is too low. " + limit.harm + ". " + limit.remedy);
    }
    return card;
  }

  void exchange_cards() {
    constexpr const char* kKey = "roceway.host";
    const bool takes_part = team_.is_first_on_host();
    team_.share(kKey, save(takes_part ? open() : HostInfo{}), 2 * kLauncherPatience, serve_);
    for (std::uint32_t rank = 0; takes_part && rank < team_.size(); ++rank) {
      auto card = load<HostInfo>(team_.get(kKey, rank), "rank " + std::to_string(rank));
      if (card.name.empty()) continue;
      if (rank == team_.rank()) own_ = hosts();
      card.name = printable(card.name);
      fabric_.hosts.push_back(std::move(card));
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
    team_.share(plan_key, team_.rank() == 0 ? save(own_plan) : nothing, kLauncherPatience, serve_);
    const auto plan = load<Plan>(team_.get(plan_key, 0), "rank 0");
    if (plan.turns.empty()) return;
    if (plan.only.empty()) fabric_.turns = plan.turns;
    HostResults results;
    for (const std::uint32_t turn : plan.turns) {
      if (team_.rank() == 0) show_progress(plan, turn);
      if (station_) take_turn(plan, turn, results.measurements);
      team_.meet(kLauncherPatience + plan.most_rails * kLongestMeasurement, serve_);
    }
    if (station_) results.heard = station_->heard();
    team_.share(results_key, hosts() != 0 ? save(results) : nothing, kLauncherPatience, serve_);
    for (std::uint32_t host = 0; team_.rank() == 0 && host < hosts(); ++host) {
      results = load<HostResults>(team_.get(results_key, ranks_[host]), fabric_.hosts[host].name);
      fabric_.heard[host] = std::move(results.heard);
      for (Measurement& measurement : results.measurements) {
        plan.only.empty() ? fabric_.measurements.push_back(std::move(measurement))
                          : add_second_look(fabric_, measurement);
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
        measurements.push_back(measure(*station_, fabric_, path, again));
    }
  }

  const Setup& setup_;
  const Settings& settings_ = setup_.settings;
  const Observer& observer_;
  Team team_;
  std::optional<fabric::Survey> survey_;
  std::optional<fabric::SystemHost> host_;
  std::optional<Station> station_;
  const Team::Serve serve_ = [this](const Wakeups& wakeups) {
    if (station_) return station_->serve(wakeups);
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
  Member{setup, observer}.run(thresholds);
}

}  // namespace roceway::check
