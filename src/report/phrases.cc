#include "report/phrases.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "diagnosis/wording.h"

namespace roceway::report {

std::string name_ranks(std::span<const Rank* const> ranks) {
  diagnosis::Ranks numbers;
  for (const Rank* const rank : ranks) numbers.push_back(rank->number);
  const std::string& host = ranks.front()->host;
  const bool one_host =
      !host.empty() && std::ranges::all_of(ranks, [&](auto* rank) { return rank->host == host; });
  return diagnosis::name_ranks(numbers) + (one_host ? " on " + host : "");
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
  return describe_time(seconds, seconds < 9.995 ? 2 : 1);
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
