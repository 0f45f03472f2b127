#include "diagnosis/near_misses.h"

#include <map>
#include <tuple>

#include "base/collective_tags.h"
#include "diagnosis/wording.h"

namespace roceway::diagnosis {
namespace {

struct NearMiss {
  Miss miss = Miss::kNone;
  const Operation* wait = nullptr;
  const Operation* message = nullptr;
};

NearMiss nearest_miss(const RankState& state) noexcept {
  NearMiss best;
  for (const Operation& wait : state.waits) {
    for (const Operation& message : state.queued) {
      const Miss miss = compare(wait, message);
      if (miss < best.miss) best = {miss, &wait, &message};
    }
  }
  return best;
}

// The message's communicator or tag, whichever differs from the wait's.
std::int64_t differing_value(Miss miss, const Operation& message) noexcept {
  if (miss == Miss::kSource) return 0;
  return miss == Miss::kCommunicator ? std::int64_t{message.context} : message.tag;
}

// Completes "rank 0 waits ..., but ".
std::string describe_miss(Miss miss, std::int64_t value, const std::string& source) {
  if (miss == Miss::kSource) return "the queued message with that tag is from " + source;
  const std::string message = "the queued message from " + source;
  if (miss == Miss::kCommunicator) {
    return message + " is on " + name_communicator(static_cast<std::uint32_t>(value));
  }
  const std::string tag = name_tag(static_cast<std::int32_t>(value));
  return miss == Miss::kCollective ? source + " has called " + tag : message + " has " + tag;
}

}  // namespace

Miss compare(const Operation& wait, const Operation& message) noexcept {
  if (wait.kind != Operation::Kind::kReceive && wait.kind != Operation::Kind::kProbe) {
    return Miss::kNone;
  }
  const bool source = wait.peer == kAny || wait.peer == message.peer;
  const bool tag = wait.tag == kAny || wait.tag == message.tag;
  const bool context = wait.context == message.context;
  if (is_collective_tag(wait.tag) || is_collective_tag(message.tag)) {
    return is_blocking_tag(wait.tag) && is_blocking_tag(message.tag) && source && context && !tag
               ? Miss::kCollective
               : Miss::kNone;
  }
  if (source && context) return tag ? Miss::kNone : Miss::kTag;
  if (!tag) return Miss::kNone;
  return source ? Miss::kCommunicator : context ? Miss::kSource : Miss::kNone;
}

std::vector<Cause> find_near_misses(const JobState& job, const Ranks& ranks) {
  struct Pairs {
    SimilarWaits waits;
    SimilarWaits messages;
  };
  // The key has what the sentence says of the message, and what it calls the wait.
  std::map<std::tuple<Miss, std::int64_t, Operation::Kind, bool, std::string>, Pairs> found;
  for (const std::uint32_t rank : ranks) {
    const auto [miss, wait, message] = nearest_miss(job[rank]);
    if (miss == Miss::kNone) continue;
    // If the sender still waits in its collective, the cycle of the two is the better explanation.
    const auto& other = message->peer >= 0 ? job[message->peer].waits : job[rank].waits;
    if (miss == Miss::kCollective && !other.empty() && other.front().tag == message->tag) continue;
    Pairs& pairs = found[{miss, differing_value(miss, *message), wait->kind, wait->peer == kAny,
                          name_collective(*wait)}];
    pairs.waits.add(rank, *wait);
    pairs.messages.add(rank, *message);
  }
  std::vector<Cause> causes;
  causes.reserve(found.size());
  for (const auto& [key, pairs] : found) {
    const Miss miss = std::get<Miss>(key);
    const std::string source = pairs.messages.name_peers(job.size());
    causes.push_back(
        {miss == Miss::kCollective ? Cause::Kind::kDifferentCollectives : Cause::Kind::kNearMiss,
         pairs.waits.ranks(),
         pairs.waits.describe(job.size()) + ", but " +
             describe_miss(miss, std::get<std::int64_t>(key), source)});
  }
  return causes;
}

}  // namespace roceway::diagnosis
