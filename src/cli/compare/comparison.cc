#include "cli/compare/comparison.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.h"
#include "cli/common/json.h"

namespace roceway::cli {
namespace {

struct Spread {
  explicit Spread(std::vector<double> times) {
    std::ranges::sort(times);
    median = (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
    fastest = times.front();
    slowest = times.back();
  }

  double median;
  double fastest;
  double slowest;
};

// The distribution of Mann and Whitney's U. Entry w counts the orders of `m` times of one kind and
// `n` of another in which w pairs have the first kind ahead.
std::vector<double> orders_by_wins(std::size_t m, std::size_t n) {
  // orders[j] is for j times of the second kind, and those of the first kind are added one by one.
  std::vector<std::vector<double>> orders(n + 1, {1.0});
  for (std::size_t i = 1; i <= m; ++i) {
    for (std::size_t j = 1; j <= n; ++j) {
      // The shortest time is of the first kind and wins j pairs, or is of the second.
      orders[j].insert(orders[j].begin(), j, 0.0);
      for (std::size_t wins = 0; wins < orders[j - 1].size(); ++wins)
        orders[j][wins] += orders[j - 1][wins];
    }
  }
  return orders[n];
}

Json side_as_json(const std::vector<double>& times) {
  const Spread spread{times};
  Json runs = Json::array();
  for (const double time : times) runs.push(time);
  return Json::object({{"median", spread.median},
                       {"fastest", spread.fastest},
                       {"slowest", spread.slowest},
                       {"seconds", runs}});
}

}  // namespace

double Comparison::ratio() const { return Spread{roceway}.median / Spread{stock}.median; }

double Comparison::chance() const {
  double wins = 0;
  for (const double ours : roceway) {
    for (const double theirs : stock) wins += ours < theirs ? 1 : ours == theirs ? 0.5 : 0;
  }
  const std::vector<double> orders = orders_by_wins(roceway.size(), stock.size());
  const double fewer = std::ceil(std::min(wins, static_cast<double>(orders.size() - 1) - wins));
  const double as_extreme =
      std::accumulate(orders.begin(), orders.begin() + static_cast<std::ptrdiff_t>(fewer) + 1, 0.0);
  return std::min(1.0, 2 * as_extreme / std::accumulate(orders.begin(), orders.end(), 0.0));
}

std::string Comparison::text() const {
  Table table{{"", ">runs", ">median", ">fastest", ">slowest", ">spread"}};
  const auto add = [&table](const char* name, const std::vector<double>& times) {
    const Spread spread{times};
    const auto in_seconds = [](double time) { return fixed(time, 2) + " s"; };
    table.add({name, std::to_string(times.size()), in_seconds(spread.median),
               in_seconds(spread.fastest), in_seconds(spread.slowest),
               percent((spread.slowest - spread.fastest) / spread.median)});
  };
  add("Roceway", roceway);
  add("stock Open MPI", stock);
  const std::string of_stock =
      fixed(ratio(), std::abs(ratio() - 1) < 0.01 ? 3 : 2) + " times as long";
  if (std::min(roceway.size(), stock.size()) < kFewestTelling) {
    return table.text() + "On Roceway the job took " + of_stock + ", but it takes " +
           std::to_string(kFewestTelling) + " runs of each to tell a difference from noise.\n";
  }
  if (!is_beyond_noise()) {
    return table.text() +
           "The difference is within the noise. More runs (--runs) may show a smaller one.\n";
  }
  return table.text() + (ratio() < 1 ? "Roceway was faster" : "Roceway was slower") +
         ": the job took " + of_stock + " as on stock Open MPI.\n";
}

std::string Comparison::json() const {
  return Json::object({{"roceway", side_as_json(roceway)},
                       {"stock", side_as_json(stock)},
                       {"ratio", ratio()},
                       {"p_value", chance()},
                       {"within_noise", !is_beyond_noise()}})
      .text();
}

}  // namespace roceway::cli
