#include "cli/stat/snapshot.h"

#include <algorithm>
#include <set>

#include "base/text.h"

namespace roceway::cli {
namespace {

// A shorter wait is the normal course of a job, and is not shown.
constexpr Duration kShortestWaitShown = 500ms;

// Marks the rails of a link that is down. A rank does so itself only while it has another path.
void mark_down(const std::string& link, std::span<statistics::JobSample> jobs) {
  for (statistics::JobSample& job : jobs) {
    for (statistics::RankSample& rank : job.ranks) {
      for (statistics::RailSample& rail : rank.rails) {
        if (rail.state == RailState::kUp && netlink::link_name(rail.name) == link) {
          rail.state = RailState::kDown;
        }
      }
    }
  }
}

}  // namespace

Snapshot Snapshot::take(bool containers) {
  Snapshot snapshot{statistics::take_sample(containers), {}};
  std::set<std::string> in_use;
  for (const statistics::JobSample& job : snapshot.jobs) {
    for (const JobRail& rail : rails_of(job.ranks)) in_use.insert(netlink::link_name(rail.name));
  }
  std::vector<netlink::Interface> links = netlink::list_links();
  std::ranges::stable_partition(links, netlink::is_on_a_bus);
  for (const netlink::Interface& link : links) {
    if (!link.running && in_use.contains(link.name)) mark_down(link.name, snapshot.jobs);
  }
  std::set<std::string> shown;
  for (const netlink::Interface& link : links) {
    const bool wanted = in_use.contains(link.name) || (link.enabled && netlink::is_on_a_bus(link));
    if (!wanted || shown.size() == kMostInterfaces || !shown.insert(printable(link.name)).second) {
      continue;
    }
    for (fabric::NicCounter& counter : fabric::read_nic_counters(link)) {
      snapshot.nics.push_back(std::move(counter));
    }
  }
  return snapshot;
}

std::vector<JobRail> rails_of(std::span<const statistics::RankSample> ranks) {
  std::vector<JobRail> rails;
  for (const statistics::RankSample& rank : ranks) {
    for (const statistics::RailSample& own : rank.rails) {
      auto rail = std::find_if(rails.begin(), rails.end(), [&own](const JobRail& known) {
        return known.name == own.name && known.provider == own.provider;
      });
      if (rail == rails.end()) {
        if (rails.size() == RailTable::kRows) continue;
        rail = rails.insert(rail, {{own.name, own.provider}});
      }
      rail->state = std::max(rail->state, own.state);
      rail->bytes += own.bytes;
      rail->failovers += own.failovers;
      rail->ranks_down += own.state == RailState::kDown ? 1 : 0;
    }
  }
  return rails;
}

bool is_waiting(const statistics::RankSample& rank) noexcept {
  return !rank.waits.all().empty() && (rank.stopped || rank.waits.quiet >= kShortestWaitShown);
}

const char* name_of(RailProvider provider) noexcept {
  return provider == RailProvider::kVerbs ? "verbs" : "engine";
}

const char* name_of(RailState state) noexcept {
  return state == RailState::kUp ? "up" : state == RailState::kDown ? "down" : "idle";
}

}  // namespace roceway::cli
