#include "mca/common/messages.h"

#include <unistd.h>

#include <cstdlib>
#include <future>
#include <memory>
#include <thread>

#include "base/pending_warnings.h"
#include "mca/common/open_mpi.h"
#include "mca/release/release.h"
#include "report/ending_watch.h"

// Ranks elect the one that prints a message through PMIx's name service. Each asks to be told when
// a key appears, and then publishes its rank under it. The server answers all who wait with the
// first entry that reaches it, and a latecomer with entries that are older than its own. So exactly
// one sees itself. Open MPI's own show_help would merge the messages too, but with PMIx 4.2 it now
// and then loses them.
namespace roceway::mca {
namespace {

// How long a rank waits for the result of an election before it prints its own message, since the
// launcher may be as unreachable as the peer.
constexpr Duration kFatalElectionTimeout = 5s;
// Longer, so that a launcher that is only slow does not make each rank repeat a warning.
constexpr Duration kWarningElectionTimeout = 30s;
// How long the loser of an election leaves the winner to end the job.
constexpr Duration kWinnerTimeout = 3 * kFatalElectionTimeout;
// For a process that is about to end, which prints its undecided warnings at once.
constexpr Duration kNoWait = 0s;

// Learns whether another rank's entry is the first. An election deletes itself when the answer
// comes, which may be never.
class ReporterElection final : public release::Answer {
 public:
  [[nodiscard]] std::future<bool> lost() { return lost_.get_future(); }
  void give(std::optional<std::uint32_t> first) noexcept override {
    lost_.set_value(first && *first != rank_of(own_name()));
    delete this;
  }

 private:
  std::promise<bool> lost_;
};

bool wins_election(const char* topic, Duration timeout) {
  if (job_size() == 1) return true;
  const std::string key = "roceway." + std::to_string(job_of(own_name())) + '.' + topic;
  auto election = std::make_unique<ReporterElection>();
  std::future<bool> lost = election->lost();
  if (!release::await_value(key, *election)) return true;
  static_cast<void>(election.release());
  return !release::publish_value(key, rank_of(own_name())) ||
         lost.wait_for(timeout) != std::future_status::ready || !lost.get();
}

// The list is never destroyed, as the keeper may warn while the program exits.
PendingWarnings& pending_warnings() {
  static PendingWarnings* const warnings = [] {
    static const pid_t owner = getpid();
    // Prints the warnings of a program that exits without MPI_Finalize. A child of fork() has
    // nothing to say.
    std::atexit([] {
      if (getpid() == owner) pending_warnings().flush(kNoWait);
    });
    return new PendingWarnings{
        [](const std::string& text) { Log{LogLevel::kWarning}.warning(text); }};
  }();
  return *warnings;
}

}  // namespace

void JobLog::warn_once(const char* topic, std::string_view text) {
  pending_warnings().add(std::string{text}, [topic = std::string{topic}] {
    return wins_election(topic.c_str(), kWarningElectionTimeout);
  });
}

void flush_warnings() noexcept { pending_warnings().flush(kWarningElectionTimeout); }

void end_job(const std::string& text) noexcept {
  report::record_ending({.state = report::State::kFailed, .message = text.c_str()});
  pending_warnings().flush(kNoWait);  // A warning may explain the failure.
  // The winner speaks and ends the job. If that does not come about, this rank does.
  if (!wins_election("fatal", kFatalElectionTimeout)) std::this_thread::sleep_for(kWinnerTimeout);
  Log{LogLevel::kError}.error(text);
  ompi_rte_abort(1, nullptr);
  _exit(1);
}

}  // namespace roceway::mca
