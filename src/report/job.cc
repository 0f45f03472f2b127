#include "report/job.h"

#include <algorithm>
#include <set>

namespace roceway::report {

std::uint64_t Rank::counter(const std::string& name) const {
  const auto found = counters.find(name);
  return found != counters.end() ? found->second : 0;
}

void Job::add(Rank rank) {
  seconds_ = std::max(seconds_, rank.seconds);
  ranks.push_back(std::move(rank));
}

double Job::seconds() const noexcept { return seconds_; }

// Of a rank that has not finalized, the time after its record is not known.
double Job::waiting_share(const Rank& rank) const noexcept {
  const double known = rank.state == State::kFinalized ? seconds_ : rank.seconds;
  return known > 0 ? std::clamp(1 - (rank.seconds - rank.waited) / known, 0.0, 1.0) : 0;
}

double Job::waiting_share() const noexcept {
  double mean = 0;
  for (const Rank& rank : ranks) mean += waiting_share(rank) / static_cast<double>(ranks.size());
  return mean;
}

std::size_t Job::hosts() const {
  std::set<std::string> names;
  for (const Rank& rank : ranks) names.insert(rank.host);
  return names.size();
}

std::uint64_t Job::counter(const std::string& counter_name) const {
  std::uint64_t sum = 0;
  for (const Rank& rank : ranks) sum += rank.counter(counter_name);
  return sum;
}

std::map<std::uint64_t, std::uint64_t> Job::sizes() const {
  std::map<std::uint64_t, std::uint64_t> all;
  for (const Rank& rank : ranks) {
    for (const auto& [from, messages] : rank.sizes) all[from] += messages;
  }
  return all;
}

std::vector<Rail> Job::rails() const {
  std::map<std::pair<std::string, std::string>, Rail> sums;
  for (const Rank& rank : ranks) {
    for (const Rail& rail : rank.rails) {
      const Rail unused{rail.name, rail.provider};
      Rail& sum = sums.try_emplace({rail.name, rail.provider}, unused).first->second;
      sum.down |= rail.down;
      sum.bytes += rail.bytes;
      sum.failovers += rail.failovers;
    }
  }
  std::vector<Rail> all;
  all.reserve(sums.size());
  for (const auto& [key, sum] : sums) all.push_back(sum);
  return all;
}

std::vector<Pair> Job::heaviest_pairs(std::size_t most) const {
  std::vector<Pair> all;
  for (const Rank& rank : ranks) {
    for (const Pair& pair : rank.pairs) {
      if (pair.messages != 0 && pair.from != pair.to) all.push_back(pair);
    }
  }
  std::stable_sort(all.begin(), all.end(),
                   [](const Pair& a, const Pair& b) { return a.bytes > b.bytes; });
  all.resize(std::min(most, all.size()));
  return all;
}

}  // namespace roceway::report
