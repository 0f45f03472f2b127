#include "cli/report/job_report.h"

#include <algorithm>

#include "cli/common/json.h"
#include "report/phrases.h"

namespace roceway::cli {
namespace {

using report::describe_bytes;
using report::describe_seconds;
using report::Job;
using report::Rank;
using report::State;

constexpr std::size_t kMostRanksListed = 16;
constexpr std::size_t kMostPairsListed = 8;

// A rank whose current wait has lasted this many seconds is shown as waiting.
constexpr double kLongWait = 0.1;

std::vector<const Rank*> pointers_to(const std::vector<Rank>& ranks) {
  std::vector<const Rank*> all;
  all.reserve(ranks.size());
  for (const Rank& rank : ranks) all.push_back(&rank);
  return all;
}

std::string describe_findings(JobFindings findings) {
  std::string text;
  if (std::ranges::none_of(findings, &report::Finding::is_problem))
    text = "No problem was found.\n";
  for (const report::Finding& finding : findings) {
    text += as_sentence(finding.text) + '\n';
    if (!finding.advice.empty()) text += "  " + finding.advice + ".\n";
  }
  return text;
}

std::string most_awaited(const Rank& rank) {
  const auto most = std::ranges::max_element(rank.pairs, {}, &report::Pair::waited);
  if (most == rank.pairs.end() || most->waited == 0) return "";
  return "rank " + std::to_string(most->to) + ", " + describe_seconds(most->waited);
}

std::string describe_ranks(const Job& job, bool every_rank) {
  std::vector<const Rank*> shown = pointers_to(job.ranks);
  const bool cut = !every_rank && shown.size() > kMostRanksListed;
  if (cut) {
    std::ranges::sort(shown, {}, [&](const Rank* rank) {
      return std::pair{job.waiting_share(*rank), rank->number};
    });
    shown.erase(shown.begin() + kMostRanksListed / 2, shown.end() - kMostRanksListed / 2);
  }
  Table table{{">rank", "host", "state", ">waiting", "longest for", ">messages", ">sent"}};
  for (const Rank* const rank : shown) {
    table.add({std::to_string(rank->number), rank->host,
               report::kStateNames[static_cast<std::size_t>(rank->state)],
               percent(job.waiting_share(*rank)), most_awaited(*rank),
               std::to_string(rank->messages), describe_bytes(static_cast<double>(rank->bytes))});
  }
  return "\nThe ranks waited in MPI for " + percent(job.waiting_share()) + " of the run" +
         (cut ? ". These waited least and most; --ranks lists all\n" : "\n") + table.text();
}

Table sizes_table(const Job& job) {
  const auto sizes = job.sizes();
  double all = 0;
  for (const auto& [from, messages] : sizes) all += static_cast<double>(messages);
  Table table{{">size", ">messages", ">share"}};
  for (const auto& [from, messages] : sizes) {
    table.add({report::describe_size_class(from), std::to_string(messages),
               percent(static_cast<double>(messages) / std::max(all, 1.0))});
  }
  return table;
}

std::string describe_operations(const Rank& rank, std::size_t most) {
  std::string text = "  " + report::name_ranks(std::array{&rank});
  if (rank.current >= kLongWait) {
    text += " had been waiting for " + describe_seconds(rank.current) + '\n';
  } else {
    text +=
        rank.state == State::kFinalized ? " had called MPI_Finalize\n" : " was in no long wait\n";
  }
  for (const report::Operation& open : rank.open_operations) {
    text += "    open: " + report::describe_operation(open) + '\n';
  }
  const std::vector<report::Operation>& last = rank.last_operations;
  for (std::size_t i = 0, lines = 0; i < last.size() && lines < most; ++lines) {
    const std::size_t first = i;
    while (i < last.size() && last[i] == last[first]) ++i;
    text += (lines == 0 ? "    last: " : "          ") + report::describe_operation(last[first]) +
            (i - first > 1 ? ", " + counted(i - first, "time") : "") + '\n';
  }
  return text;
}

std::string section(const std::string& title, const std::string& body) {
  return body.empty() ? "" : '\n' + title + '\n' + body;
}

std::string section(const std::string& title, const Table& table) {
  return section(title, table.empty() ? "" : table.text());
}

}  // namespace

std::string as_sentence(std::string text) {
  if (!text.empty() && text[0] >= 'a' && text[0] <= 'z')
    text[0] = static_cast<char>(text[0] - 'a' + 'A');
  return text + '.';
}

Table pairs_table(const Job& job) {
  Table table{{">from", ">to", ">messages", ">sent"}};
  for (const report::Pair& pair : job.heaviest_pairs(kMostPairsListed)) {
    table.add({std::to_string(pair.from), std::to_string(pair.to), std::to_string(pair.messages),
               describe_bytes(static_cast<double>(pair.bytes))});
  }
  return table;
}

Table rails_table(const Job& job) {
  Table table{{"rail", "provider", ">carried", ">failovers", ""}};
  for (const report::Rail& rail : job.rails()) {
    table.add({rail.name, rail.provider, describe_bytes(static_cast<double>(rail.bytes)),
               std::to_string(rail.failovers), rail.down ? "down at the end" : ""});
  }
  return table;
}

std::string describe_last_operations(const Job& job, bool every_rank) {
  constexpr std::size_t kFewRanks = 6;
  constexpr std::size_t kFewOperations = 4;
  if (std::ranges::all_of(job.ranks,
                          [](const Rank& rank) { return rank.state == State::kFinalized; })) {
    return "";
  }
  std::vector<const Rank*> shown = pointers_to(job.ranks);
  if (!every_rank) {
    // After the ranks that failed, the ranks that did not wait are the likeliest cause.
    std::ranges::sort(shown, {}, [](const Rank* rank) {
      return std::tuple{rank->state <= State::kSignalled, rank->state == State::kFinalized,
                        rank->current >= kLongWait, rank->number};
    });
    shown.resize(std::min(shown.size(), kFewRanks));
  }
  std::string text;
  for (const Rank* const rank : shown) {
    text += describe_operations(*rank, every_rank ? SIZE_MAX : kFewOperations);
  }
  if (shown.size() == job.ranks.size()) return text;
  return text + "  `roceway report --ranks` lists " +
         counted(job.ranks.size() - shown.size(), "more rank") + '\n';
}

std::string job_as_text(const Job& job, JobFindings findings, bool every_rank) {
  return describe_findings(findings) + '\n' + report::describe_job(job) + '\n' +
         section("The last operations, the latest first",
                 describe_last_operations(job, every_rank)) +
         (job.ranks.empty() ? "" : describe_ranks(job, every_rank)) +
         section("The heaviest pairs", pairs_table(job)) +
         section("Message sizes", sizes_table(job)) + section("Rails", rails_table(job));
}

std::string job_as_json(const Job& job, JobFindings findings) {
  Json list = Json::array();
  for (const report::Finding& finding : findings) {
    Json ranks = Json::array();
    for (const std::uint32_t rank : finding.ranks) ranks.push(rank);
    list.push(Json::object({{"kind", finding.kind},
                            {"problem", finding.is_problem},
                            {"ranks", ranks},
                            {"text", finding.text},
                            {"advice", Json::unless_empty(finding.advice)}}));
  }
  return Json::object({{"program", job.program},
                       {"job", job.name},
                       {"size", job.size},
                       {"seconds", job.seconds()},
                       {"waiting_share", job.waiting_share()},
                       {"findings", list}})
      .text();
}

}  // namespace roceway::cli
