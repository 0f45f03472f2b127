#include "statistics/summary.h"

#include <algorithm>

#include "base/text.h"

namespace roceway::statistics {
namespace {

std::string describe_waiting(std::span<const RankValues> ranks) {
  TimeSpent all;
  for (const RankValues& rank : ranks) all += rank.time;
  const auto [least, most] =
      std::ranges::minmax_element(ranks, {}, [](const auto& rank) { return rank.time.share(); });
  const auto of = [](const RankValues& rank) {
    return percent(rank.time.share()) + " at rank " + std::to_string(rank.rank);
  };
  return "  " + percent(all.share()) + " of the time was spent waiting in MPI" +
         (ranks.size() > 1 ? ", from " + of(*least) + " to " + of(*most) : "") + '\n';
}

}  // namespace

std::string summarize(std::span<const RankValues> ranks, std::size_t job_size) {
  Values all;
  for (const RankValues& rank : ranks) all += rank.values.without_levels();
  Table table{{"counter", ">job", ">highest", ">at rank"}};
  for (std::size_t i = 0; i < all.numbers.size(); ++i) {
    if (all.numbers[i] == 0) continue;
    const RankValues& highest = *std::max_element(
        ranks.begin(), ranks.end(),
        [i](const auto& a, const auto& b) { return a.values.numbers[i] < b.values.numbers[i]; });
    table.add({counter_table()[i].name, std::to_string(all.numbers[i]),
               std::to_string(highest.values.numbers[i]), std::to_string(highest.rank)});
  }
  const std::string some = ranks.size() < job_size ? std::to_string(ranks.size()) + " of " : "";
  return "roceway: summary of " + some + counted(job_size, "rank") + '\n' + table.text() +
         describe_waiting(ranks);
}

}  // namespace roceway::statistics
