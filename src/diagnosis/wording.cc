#include "diagnosis/wording.h"

#include <set>

#include "base/collective_tags.h"
#include "base/text.h"

namespace roceway::diagnosis {

Ranks sorted(Ranks ranks) {
  std::ranges::sort(ranks);
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  return ranks;
}

std::string name_ranks(const Ranks& ranks) {
  constexpr std::size_t kMostRanges = 5;
  std::vector<std::string> ranges;
  std::size_t next = 0;
  while (next < ranks.size() && ranges.size() < kMostRanges) {
    const std::size_t first = next++;
    while (next < ranks.size() && ranks[next] == ranks[next - 1] + 1) ++next;
    ranges.push_back(std::to_string(ranks[first]) +
                     (next - first > 1 ? '-' + std::to_string(ranks[next - 1]) : ""));
  }
  if (next < ranks.size()) ranges.push_back(std::to_string(ranks.size() - next) + " more");
  return (ranks.size() == 1 ? "rank " : "ranks ") + listed(ranges);
}

std::string locate_ranks(const Ranks& ranks, const JobState& job) {
  constexpr std::size_t kMostPlaces = 3;
  std::set<std::string> hosts;
  std::vector<std::string> places;
  for (const std::uint32_t rank : ranks) {
    const Process& process = job[rank].process;
    if (process.host.empty()) continue;
    hosts.insert(process.host);
    if (ranks.size() > kMostPlaces) continue;
    places.push_back("process " + std::to_string(process.pid) + " on " + process.host);
  }
  if (hosts.empty()) return name_ranks(ranks);
  const std::vector<std::string> names{hosts.begin(), hosts.end()};
  return name_ranks(ranks) + " (" +
         (places.empty() ? "on " + listed(names, kMostPlaces) : listed(places)) + ')';
}

std::string verb(const Ranks& ranks, const char* one, const char* several) {
  return std::string{" "} + (ranks.size() == 1 ? one : several);
}

std::string name_tag(std::int32_t tag) {
  if (is_collective_tag(tag)) return collective_name(tag);
  return tag == kAny ? "any tag" : "tag " + std::to_string(tag);
}

std::string name_communicator(std::uint32_t context) {
  return context == 0 ? "MPI_COMM_WORLD" : "communicator " + std::to_string(context);
}

std::string name_collective(const Operation& wait) {
  if (wait.kind == Operation::Kind::kFence) return "MPI_Win_fence or MPI_Win_free";
  if (!is_collective_tag(wait.tag)) return "";
  return name_tag(wait.tag) + " on " + name_communicator(wait.context);
}

std::string name_time(Duration time) { return describe_time(static_cast<double>(time / 1s), 0); }

void SimilarWaits::add(std::uint32_t rank, const Operation& operation) {
  members_.emplace_back(rank, operation);
}

Ranks SimilarWaits::ranks() const {
  Ranks all;
  for (const auto& [rank, operation] : members_) all.push_back(rank);
  return sorted(std::move(all));
}

std::string SimilarWaits::name_peers(std::size_t job_size) const {
  const auto size = static_cast<std::int64_t>(job_size);
  Ranks peers;
  std::set<std::int64_t> distances;
  for (const auto& [rank, operation] : members_) {
    if (operation.peer == kAny) return "any rank";
    if (operation.peer == kOtherJob) return "a rank of another job";
    peers.push_back(operation.peer);
    distances.insert((size + operation.peer - rank) % size);
  }
  peers = sorted(std::move(peers));
  if (peers.size() == 1) return name_ranks(peers);
  if (distances.size() > 1) return "one of " + name_ranks(peers);
  const std::int64_t above = *distances.begin();
  if (above == 0) return "the same rank";
  if (above == 1 || above == size - 1) return above == 1 ? "the next rank" : "the previous rank";
  return 2 * above <= size ? "the rank " + std::to_string(above) + " above"
                           : "the rank " + std::to_string(size - above) + " below";
}

std::string SimilarWaits::name_envelope() const {
  const Operation& first = members_.front().second;
  const auto all_same = [&](auto field) {
    return std::ranges::all_of(
        members_, [&](const auto& member) { return member.second.*field == first.*field; });
  };
  return " (" + (all_same(&Operation::tag) ? name_tag(first.tag) : "various tags") + ", " +
         (all_same(&Operation::context) ? name_communicator(first.context)
                                        : "various communicators") +
         (first.kind == Operation::Kind::kSend && all_same(&Operation::bytes)
              ? ", " + counted(first.bytes, "byte")
              : "") +
         ')';
}

std::string SimilarWaits::name_wait(std::size_t job_size) const {
  const Operation& first = members_.front().second;
  if (const std::string name = name_collective(first); !name.empty()) return "in " + name;
  const std::string peers = name_peers(job_size);
  switch (first.kind) {
    case Operation::Kind::kReceive:
      return "to receive from " + peers + name_envelope();
    case Operation::Kind::kSend:
      return "to send to " + peers + name_envelope();
    case Operation::Kind::kProbe:
      return "in a probe for " + peers + name_envelope();
    case Operation::Kind::kLock:
      if (first.peer == kAny) return "in MPI_Win_lock_all";
      return (first.exclusive != 0 ? "for an exclusive" : "for a shared") +
             (" lock of a window at " + peers);
    case Operation::Kind::kEpoch:
      return "for MPI_Win_post or MPI_Win_complete of " + peers;
    default:
      return "for data on its way to or from " + peers;
  }
}

std::string SimilarWaits::describe(std::size_t job_size) const {
  const Ranks all = ranks();
  return name_ranks(all) + verb(all, "waits ", "wait ") + name_wait(job_size);
}

}  // namespace roceway::diagnosis
