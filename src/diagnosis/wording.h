// Phrases about ranks and their waits, which stay short for any number of ranks.
#pragma once

#include <string>

#include "diagnosis/wait_graph.h"

namespace roceway::diagnosis {

// The ranks in ascending order, each once.
[[nodiscard]] Ranks sorted(Ranks ranks);

// "rank 3", "ranks 0-5, 9 and 12", "ranks 0, 2, 4, 6, 8 and 95 more".
[[nodiscard]] std::string name_ranks(const Ranks& ranks);
// The ranks with their hosts and processes: "rank 3 (process 48 on h2)".
[[nodiscard]] std::string locate_ranks(const Ranks& ranks, const JobState& job);
// The one of two forms of a verb that fits `ranks`, after a space.
[[nodiscard]] std::string verb(const Ranks& ranks, const char* one, const char* several);

// "tag 5", "any tag", "MPI_Bcast".
[[nodiscard]] std::string name_tag(std::int32_t tag);
[[nodiscard]] std::string name_communicator(std::uint32_t context);
// "MPI_Barrier on MPI_COMM_WORLD". Empty for a wait that is no collective's.
[[nodiscard]] std::string name_collective(const Operation& wait);
[[nodiscard]] std::string name_time(Duration time);

// Ranks that each have an operation of one kind.
class SimilarWaits {
 public:
  void add(std::uint32_t rank, const Operation& operation);

  [[nodiscard]] Ranks ranks() const;
  // "rank 4", "the next rank" if that holds for each in a job of that size, or a list.
  [[nodiscard]] std::string name_peers(std::size_t job_size) const;
  // Completes "ranks 0-5 wait ...".
  [[nodiscard]] std::string name_wait(std::size_t job_size) const;
  // "ranks 0-5 wait to receive from the next rank (tag 1, MPI_COMM_WORLD)".
  [[nodiscard]] std::string describe(std::size_t job_size) const;

 private:
  [[nodiscard]] std::string name_envelope() const;

  std::vector<std::pair<std::uint32_t, Operation>> members_;
};

}  // namespace roceway::diagnosis
