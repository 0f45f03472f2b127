// Finds the running ranks, and reads their statistics without their knowing.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/os/descriptor.h"
#include "statistics/values.h"
#include "statistics/wait_table.h"
#include "statistics/wait_times.h"

namespace roceway::statistics {

struct RailSample {
  std::string name;
  RailProvider provider = RailProvider::kEngine;
  RailState state = RailState::kIdle;
  std::uint64_t bytes = 0;
  std::uint64_t failovers = 0;
};

struct RankSample {
  std::uint64_t id = 0;  // Identifies its segment. No other rank has the same.
  pid_t pid = 0;
  std::uint32_t rank = 0;
  bool stopped = false;  // A signal or a debugger has stopped it.
  Values values;
  std::vector<RailSample> rails;
  Waits waits;
  TimeSpent time;
};

// The ranks of one job that run here.
struct JobSample {
  std::string name;
  std::string batch_job;
  std::string program;
  std::string host;
  uid_t owner = 0;
  std::string user;
  std::uint32_t size = 0;
  Instant start{};
  std::vector<RankSample> ranks;  // By rank.

  [[nodiscard]] Values values() const;
  [[nodiscard]] TimeSpent time() const noexcept;
};

struct Sample {
  Instant time{};
  std::vector<JobSample> jobs;  // The oldest first.
  // A sentence for each process whose statistics are of another version.
  std::vector<std::string> refusals;
};

// Reads the processes that this user may inspect and that run under this host's name, or with
// `containers` under any. A segment is trusted with nothing: it may be another user's making.
[[nodiscard]] Sample take_sample(bool containers);

// Opens what a link under /proc/PID/fd leads to, if that is a memfd of this name that cannot
// shrink.
[[nodiscard]] Descriptor open_memfd(const std::string& link, const std::string& name, int access);

}  // namespace roceway::statistics
