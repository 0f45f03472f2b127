// One rank's part in gathering the states of all. A query spreads down a tree, and each answer goes
// back the way that its query came. The ranks below a silent rank are asked by its parent.
#pragma once

#include <deque>
#include <functional>

#include "diagnosis/rank_state.h"

namespace roceway::diagnosis {

// Counts that are read twice, to see what the program does in between. They may wrap.
struct Pulse {
  std::uint64_t moves = 0;  // Operations started.
  std::uint64_t polls = 0;
  std::uint64_t tests = 0;  // Polls of calls that return whether or not anything has come.
  std::uint64_t probes = 0;
  bool in_call = false;
  Instant last_move{};  // When the last operation started, or a little later.
};

// What an inquiry needs of the rank that it runs in.
class OwnRank {
 public:
  virtual ~OwnRank() = default;
  // A note is delivered once and in order, unless that rank cannot be reached.
  virtual void send(std::uint32_t rank, std::vector<std::byte> note) = 0;
  [[nodiscard]] virtual Process process_of(std::uint32_t rank) = 0;
  [[nodiscard]] virtual Pulse pulse() = 0;
  [[nodiscard]] virtual RankState state_since(const Pulse& before) = 0;
};

class Inquiry {
 public:
  enum class Purpose : std::uint8_t {
    kUser,
    kWatch,     // The inquiry ends as soon as a rank is found to have moved.
    kReported,  // The inquiry tells all ranks that the job has printed a verdict.
  };
  struct Result {
    Purpose purpose;
    JobState job;  // Empty if the inquiry has ended early.
    Duration least_quiet;
  };
  // Hears of the queries that another rank has started.
  using Listener = std::function<void(Instant now, Purpose purpose, std::uint32_t root)>;

  Inquiry(OwnRank& own, std::uint32_t rank, std::uint32_t job_size, Listener listener);

  // Makes this rank the root of an inquiry, in place of any that it runs. For kWatch, a rank has
  // moved if it has been quiet for less than `quiet`.
  void start(Instant now, Purpose purpose, Duration quiet = {});
  [[nodiscard]] std::optional<Purpose> running() const noexcept;
  void abandon() noexcept { gather_.reset(); }

  // A note that makes no sense is dropped.
  void on_note(Instant now, Bytes note);
  void on_timer(Instant now);
  [[nodiscard]] Instant deadline() const noexcept;
  [[nodiscard]] std::optional<Result> poll_result(Instant now);

  // Whether the job has printed a verdict since the rank last moved.
  [[nodiscard]] bool is_reported(const Pulse& pulse) const noexcept {
    return moves_when_reported_ == pulse.moves;
  }

 private:
  struct Query {
    std::uint32_t serial = 0;  // Numbers the inquiries of one root.
    Purpose purpose = Purpose::kUser;
    Duration quiet{};
    std::vector<std::uint32_t> route;  // From the root to the rank that has sent the query.
  };
  struct Child {
    Query query;
    std::uint32_t rank;
    std::uint32_t end;  // The child asks the ranks after itself and before this one.
    Instant due;
  };
  struct Observation {
    Query query;
    Pulse before;
    Instant due;
  };
  struct Gather {
    Query query;
    JobState job;
    std::size_t missing;
    Duration least_quiet;
    Instant due;
  };

  void handle_query(Instant now, const Query& query, std::uint32_t begin, std::uint32_t end);
  void delegate(Instant now, const Query& query, std::uint32_t begin, std::uint32_t end);
  void pass_up(Instant now, Query query, RankState state);

  OwnRank& own_;
  std::uint32_t rank_;
  std::uint32_t job_size_;
  Listener listener_;
  std::uint32_t serial_ = 0;
  // The children that have not answered. Both queues are in the order of `due`.
  std::deque<Child> children_;
  std::deque<Observation> observations_;
  std::optional<Gather> gather_;
  std::optional<std::uint64_t> moves_when_reported_;
};

}  // namespace roceway::diagnosis
