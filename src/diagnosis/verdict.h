// Why a job does not go on, as a function of its ranks' states alone.
#pragma once

#include <string>
#include <vector>

#include "diagnosis/wait_graph.h"

namespace roceway::diagnosis {

struct Cause {
  enum class Kind : std::uint8_t {
    kNearMiss,
    kDifferentCollectives,
    kLock,
    kCycle,
    kFinalized,
    kNoSender,
    kStopped,
    kOutside,
    kNotArrived,
    kInTransit,
  };

  Kind kind;
  Ranks ranks;  // The ranks to look at.
  std::string text;
};

// Ranks that are in the same state.
struct Group {
  Ranks ranks;
  std::string text;
};

struct Verdict {
  enum class Outcome : std::uint8_t {
    kNotStuck,
    kStopped,  // A rank is silent.
    kDeadlock,
  };

  Outcome outcome = Outcome::kNotStuck;
  Ranks stuck;                // The ranks whose waits cannot end.
  Duration quiet{};           // For so long no rank that has answered has moved.
  std::vector<Cause> causes;  // The likeliest first.
  std::vector<Group> groups;  // The smallest first, since the odd ones out matter.
};

// `job` must not be empty.
[[nodiscard]] Verdict judge(const JobState& job);

// The verdict as at most some twenty lines, whatever the job's size. `title` stands before the
// groups.
[[nodiscard]] std::vector<std::string> lines_of(const Verdict& verdict, const std::string& title);

}  // namespace roceway::diagnosis
