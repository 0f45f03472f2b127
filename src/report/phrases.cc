#include "report/phrases.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace roceway::report {

std::string name_ranks(std::span<const Rank* const> ranks) {
  std::vector<std::string> runs;
  for (std::size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
    while (last + 1 < ranks.size() && ranks[last + 1]->number == ranks[last]->number + 1) ++last;
    if (last == first + 1) last = first;
    runs.push_back(std::to_string(ranks[first]->number) +
                   (last != first ? '-' + std::to_string(ranks[last]->number) : ""));
  }
  const std::string& host = ranks.front()->host;
  const bool one_host =
      !host.empty() && std::ranges::all_of(ranks, [&](auto* rank) { return rank->host == host; });
  return (ranks.size() == 1 ? "rank " : "ranks ") + listed(runs, 6) +
         (one_host ? " on " + host : "");
}

std::string describe_operation(const Operation& operation) {
  const std::string& kind = operation.kind;
  const bool outward = kind == "send" || kind == "put" || kind == "accumulate";
  std::string text = kind +
                     (kind == "probe" ? " for "
                      : outward       ? " to "
                                      : " from ") +
                     (operation.peer ? "rank " + std::to_string(*operation.peer) : "any rank") +
                     (operation.other_job ? " of another job" : "");
  if (!operation.collective.empty()) {
    text += " in " + operation.collective;
  } else if (operation.communicator) {
    text += operation.tag ? ", tag " + std::to_string(*operation.tag) : ", any tag";
  }
  if (operation.communicator.value_or(0) != 0) {
    text += ", communicator " + std::to_string(*operation.communicator);
  }
  if (kind == "probe" || kind == "transfer") return text;
  return text + ", " + describe_bytes(static_cast<double>(operation.bytes));
}

std::string describe_seconds(double seconds) {
  if (seconds < 120) return fixed(seconds, seconds < 9.995 ? 2 : 1) + " s";
  return seconds < 7200 ? fixed(seconds / 60, 0) + " min" : fixed(seconds / 3600, 1) + " h";
}

std::string describe_bytes(double bytes) {
  std::string text = scaled(bytes);
  return text.insert(text.find_last_of("0123456789") + 1, " ") + 'B';
}

std::string describe_size_class(std::uint64_t from) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  if (from < 1024) {
    return std::to_string(from) + " to " +
           std::to_string(std::max<std::uint64_t>(2 * from, 2) - 1) + " B";
  }
  std::size_t unit = 0;
  for (; from >= 1024; from /= 1024) ++unit;
  return std::to_string(from) + " to " + std::to_string(2 * from) + ' ' + kUnits[unit];
}

std::string describe_job(const Job& job) {
  return job.program + ", job " + (job.batch_job.empty() ? job.name : job.batch_job) + ": " +
         counted(job.size, "rank") +
         (job.ranks.empty() ? "" : " on " + counted(job.hosts(), "host")) + ", for " +
         describe_seconds(job.seconds()) + " from " + job.started;
}

}  // namespace roceway::report
