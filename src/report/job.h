// What a report says of a job, whatever its version. All its texts are printable.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "report/format.h"

namespace roceway::report {

struct Operation {
  std::string kind;
  std::optional<std::uint32_t> peer;  // Empty for any rank.
  bool other_job = false;
  std::uint64_t bytes = 0;
  std::optional<std::uint32_t> communicator;  // Empty for a one-sided access and a transfer.
  std::optional<std::int64_t> tag;            // Empty for any tag.
  std::string collective;

  bool operator==(const Operation&) const = default;
};

// What one rank has sent to another, and how long it has waited for that rank.
struct Pair {
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
  double waited = 0;
};

struct Rail {
  std::string name;
  std::string provider;
  bool down = false;
  std::uint64_t bytes = 0;
  std::uint64_t failovers = 0;
};

// Times are in seconds, and have the meanings of statistics::WaitTimes.
struct Rank {
  std::uint32_t number = 0;
  std::string host;
  State state = State::kRunning;
  std::string signal;
  std::optional<std::int64_t> status;
  std::string message;
  double seconds = 0;
  double waited = 0;
  double brief = 0;
  double receiving = 0;
  double current = 0;
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
  std::vector<Rail> rails;
  std::map<std::string, std::uint64_t> counters;
  std::vector<Pair> pairs;
  std::map<std::uint64_t, std::uint64_t> sizes;  // Messages, by the least size of their class.
  std::vector<Operation> open_operations;
  std::vector<Operation> last_operations;  // The latest first.

  [[nodiscard]] std::uint64_t counter(const std::string& name) const;
};

struct Job {
  std::string release;
  std::string program;
  std::string name;
  std::string batch_job;
  std::string started;
  std::uint32_t size = 0;
  std::vector<Rank> ranks;  // The ranks that have left a record, in order.

  // The time of the rank that ran longest.
  [[nodiscard]] double seconds() const noexcept;
  // The share of seconds() that `rank` has waited, also in MPI_Finalize.
  [[nodiscard]] double waiting_share(const Rank& rank) const noexcept;
  [[nodiscard]] double waiting_share() const noexcept;
  [[nodiscard]] std::size_t hosts() const;
  [[nodiscard]] std::uint64_t counter(const std::string& name) const;
  [[nodiscard]] std::map<std::uint64_t, std::uint64_t> sizes() const;
  // The rails summed over the ranks, by name and provider.
  [[nodiscard]] std::vector<Rail> rails() const;
  // The `most` pairs with the most bytes. What a rank sends to itself is no pair.
  [[nodiscard]] std::vector<Pair> heaviest_pairs(std::size_t most) const;

  // The only way to change `ranks`, because it keeps seconds() in step.
  void add(Rank rank);

 private:
  double seconds_ = 0;
};

}  // namespace roceway::report
