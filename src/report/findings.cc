#include "report/findings.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "report/phrases.h"

namespace roceway::report {
namespace {

using Ranks = std::vector<const Rank*>;
using Findings = std::vector<Finding>;

// In a run of fewer seconds, the first contacts and the scheduler decide the shares of waiting.
constexpr double kShortestJudged = 0.5;
constexpr double kShortestStall = 1;
// A smaller share of the run is not worth a user's time.
constexpr double kNotable = 0.15;
// A send is no wait, yet takes the rank's time. These times are what the engine needs on a slow
// host.
constexpr double kSecondsForAMessage = 10e-6;
constexpr double kSecondsForAByte = 1e-9;

Finding about(const char* kind, const Ranks& ranks, const std::string& what_happened,
              std::string advice) {
  Finding finding{kind, true, {}, name_ranks(ranks) + ' ' + what_happened, std::move(advice)};
  for (const Rank* const rank : ranks) finding.ranks.push_back(rank->number);
  return finding;
}

std::string describe_last_operation(const Ranks& ranks) {
  const Rank& first = *ranks.front();
  if (first.last_operations.empty()) return "";
  return "The last operation of rank " + std::to_string(first.number) +
         " was: " + describe_operation(first.last_operations.front());
}

Finding describe_ending(const Ranks& ranks, bool is_only_cause) {
  const Rank& first = *ranks.front();
  const std::string status = first.status ? " with status " + std::to_string(*first.status) : "";
  switch (first.state) {
    case State::kFailed:
      return about("failed", ranks, "could not go on", first.message);
    case State::kCrashed:
      return about("crashed", ranks, "crashed with " + first.signal,
                   describe_last_operation(ranks));
    case State::kAborted:
      return about("aborted", ranks, "aborted the job" + status, describe_last_operation(ranks));
    case State::kExited:
      return about("exited", ranks, "exited" + status + " and without MPI_Finalize",
                   describe_last_operation(ranks));
    case State::kSignalled:
      return about("signalled", ranks, "got " + first.signal + " before MPI_Finalize",
                   first.signal == "SIGTERM" && is_only_cause
                       ? "A batch system sends that at the time limit and on a cancellation, and a "
                         "launcher when it has lost a rank"
                       : "");
    default:
      return about("unfinished", ranks, "recorded no end",
                   "The job still runs, or was killed with no notice, as by SIGKILL or for lack "
                   "of memory");
  }
}

void find_endings(const Job& job, Findings& findings) {
  constexpr std::size_t kMostEndings = 6;
  using Key = std::tuple<State, std::string, std::optional<std::int64_t>>;
  std::map<Key, Ranks, std::greater<>> groups;
  for (const Rank& rank : job.ranks) {
    if (rank.state != State::kFinalized)
      groups[{rank.state, rank.signal, rank.status}].push_back(&rank);
  }
  for (const auto& [key, ranks] : groups) {
    // Once one rank has failed, the launcher ends the others.
    const bool is_consequence = std::get<State>(groups.begin()->first) > State::kSignalled &&
                                ranks.front()->state <= State::kSignalled;
    if (is_consequence || findings.size() == kMostEndings) break;
    findings.push_back(describe_ending(ranks, findings.empty()));
  }
}

void find_missing(const Job& job, Findings& findings) {
  if (job.ranks.size() == job.size) return;
  std::vector<bool> present(job.size);
  for (const Rank& rank : job.ranks) present[rank.number] = true;
  std::vector<Rank> absent;
  for (std::uint32_t number = 0; number < job.size; ++number) {
    if (!present[number]) absent.emplace_back().number = number;
  }
  Ranks ranks;
  for (const Rank& rank : absent) ranks.push_back(&rank);
  findings.push_back(about("missing", ranks, "left no record",
                           "The job ended in MPI_Init, or not all hosts share the folder and the "
                           "setting. Any other finding is of the other ranks alone"));
}

// For how long no rank had moved when the records end, or 0.
double stall_of(const Job& job) {
  double stall = job.seconds();
  for (const Rank& rank : job.ranks) {
    const bool finalized = rank.state == State::kFinalized;
    stall = std::min(stall, finalized ? job.seconds() - rank.seconds : rank.current);
  }
  return stall >= kShortestStall ? stall : 0;
}

Finding describe_stall(double stall) {
  return {"stalled",
          true,
          {},
          "every rank had been waiting for at least " + describe_seconds(stall) +
              " when the records end",
          "The job probably hung. The open operations show for what, and `roceway why` explains "
          "such a job while it runs"};
}

// Splits the ranks where their shares of waiting are furthest apart.
std::optional<Finding> find_imbalance(const Job& job, const Ranks& by_waiting) {
  const auto share = [&](std::size_t i) { return job.waiting_share(*by_waiting[i]); };
  std::size_t split = 1;
  if (by_waiting.size() < 2) return std::nullopt;
  for (std::size_t i = 2; i < by_waiting.size(); ++i) {
    if (share(i) - share(i - 1) > share(split) - share(split - 1)) split = i;
  }
  const auto mean = [&](std::size_t from, std::size_t to) {
    double sum = 0;
    for (std::size_t i = from; i < to; ++i) sum += share(i);
    return sum / static_cast<double>(to - from);
  };
  const double of_busy = mean(0, split);
  const double of_idle = mean(split, by_waiting.size());
  // Ranks that mostly wait themselves keep nobody waiting.
  if (of_idle - of_busy < kNotable || of_busy > 0.5) return std::nullopt;

  const auto middle = by_waiting.begin() + static_cast<std::ptrdiff_t>(split);
  Ranks busy{by_waiting.begin(), middle};
  Ranks idle{middle, by_waiting.end()};
  std::ranges::sort(busy, {}, &Rank::number);
  std::ranges::sort(idle, {}, &Rank::number);
  const double saving = 1 - (1 - job.waiting_share()) / (1 - share(0));
  const std::string gain =
      "With the work spread evenly, the job could take up to " + percent(saving) + " less time";
  if (busy.size() > idle.size()) {
    Finding finding = about(
        "idle_ranks", idle,
        "waited for " + percent(of_idle) + " of the run, and the others for " + percent(of_busy),
        gain);
    finding.is_problem = saving >= kNotable;
    return finding;
  }
  return about(
      "late_ranks", busy,
      (idle.size() == 1 ? "kept rank " + std::to_string(idle.front()->number) : "kept the others") +
          " waiting for " + percent(of_idle - of_busy) + " of the run",
      "The cause is more work, a slower host or a core that is shared. " + gain);
}

// A job takes as long as its busiest rank, so a perfect network would save at most what that rank
// waits.
Finding judge_network(const Job& job, const Rank& busiest) {
  const double share = job.waiting_share(busiest);
  const std::string who = "rank " + std::to_string(busiest.number);
  const auto per_second = [&](std::uint64_t amount) {
    return static_cast<double>(amount) / std::max(busiest.seconds, 1e-6);
  };
  const std::string traffic = scaled(per_second(busiest.messages)) + " messages and " +
                              describe_bytes(per_second(busiest.bytes)) + " a second";
  if (share < kNotable) {
    const double received = per_second(busiest.counter("bytes_received"));
    const double cost = per_second(busiest.messages) * kSecondsForAMessage +
                        std::max(per_second(busiest.bytes), received) * kSecondsForAByte;
    if (share + cost < 2 * kNotable) {
      return {"network_not_the_limit",
              false,
              {},
              "the network was not the limit",
              "The busiest rank, " + who + ", waited for " + percent(share) + " of the run"};
    }
    return {
        "heavy_traffic",
        false,
        {busiest.number},
        who + " hardly waited, but may have spent much of its time on its traffic",
        "It sent " + traffic + ". The time that a send or a copy takes does not count as waiting"};
  }
  double waited = 0;
  double brief = 0;
  double receiving = 0;
  double bytes = 0;
  double messages = 0;
  for (const Rank& rank : job.ranks) {
    waited += rank.waited;
    brief += rank.brief;
    receiving += rank.receiving;
    bytes += static_cast<double>(rank.bytes);
    messages += static_cast<double>(rank.messages);
  }
  const std::string all = "every rank waited for at least " + percent(share) + " of the run";
  const std::string sent = "The busiest rank sent " + traffic;
  constexpr double kLargeMessage = 16 << 10;
  // While one rank receives, its sender waits too, and cannot tell why.
  if (receiving > waited / 4 || (brief > waited / 2 && bytes > messages * kLargeMessage)) {
    return {"bandwidth",
            true,
            {},
            all + ", largely for the data of large messages",
            sent + ". Send less, overlap transfers with work, or add a rail"};
  }
  if (brief > waited / 2) {
    return {"latency",
            true,
            {},
            all + ", mostly in short waits for small messages",
            sent + ". Send fewer and larger messages, or use fewer ranks"};
  }
  return {"waiting",
          true,
          {},
          all + ", mostly for messages that had not begun to arrive",
          "The ranks were late in turn or shared their cores, or the network was slow. `roceway "
          "check` tests the network"};
}

void find_time(const Job& job, Findings& findings) {
  if (job.size == 1 || job.ranks.empty()) return;
  if (const double stall = stall_of(job); stall > 0) {
    findings.push_back(describe_stall(stall));
    return;
  }
  // Where a rank has failed, the others' last wait was for that rank, and tells nothing of the run.
  const bool failed = std::ranges::any_of(
      job.ranks, [](const Rank& rank) { return rank.state > State::kSignalled; });
  constexpr double kShortestJudgedAfterAFailure = 20;
  if (failed && job.seconds() < kShortestJudgedAfterAFailure) return;
  if (job.seconds() < kShortestJudged) {
    findings.push_back({"too_short", false, {}, "the run was too short to judge its waits", ""});
    return;
  }
  Ranks by_waiting;
  for (const Rank& rank : job.ranks) {
    // A record from early in the run says little of it.
    if (rank.state == State::kFinalized || rank.seconds >= job.seconds() / 2)
      by_waiting.push_back(&rank);
  }
  std::ranges::sort(by_waiting, {}, [&](const Rank* rank) {
    return std::pair{job.waiting_share(*rank), rank->number};
  });
  if (auto imbalance = find_imbalance(job, by_waiting)) findings.push_back(std::move(*imbalance));
  Finding network = judge_network(job, *by_waiting.front());
  // The rank that all have waited for may be one that is not known.
  if (by_waiting.size() == job.size || !network.is_problem) findings.push_back(std::move(network));
}

struct Trouble {
  const char* counter;
  const char* per;  // If not null, `counter` matters only from a hundredth of this counter on.
  const char* event;
  const char* advice;
};

constexpr const char* kCheck = "`roceway check` finds the link";
constexpr std::array kTroubles{
    Trouble{"failovers", nullptr, "a path failed and was left for another", kCheck},
    Trouble{"flow_changes", nullptr, "a flow fell silent and was left for another", kCheck},
    Trouble{"nic_events", nullptr, "a NIC's port went down or up, or it failed",
            "Read the kernel's log there"},
    Trouble{"dropped_icrc", nullptr, "a packet arrived corrupt", kCheck},
    Trouble{"mtu_reductions", nullptr, "a path had a smaller MTU than its interfaces", kCheck},
    Trouble{"retransmissions", "packets_sent", "a packet had to be sent again",
            "The network loses packets, or a rank was kept from running. `roceway check` measures "
            "the loss"},
    Trouble{"socket_overflows", "packets_received",
            "the kernel dropped a datagram at a full socket",
            "`roceway info` judges the host's socket buffers"},
    Trouble{"ecn_marks", "packets_received", "a switch marked a packet for congestion",
            "A link is overloaded"},
    Trouble{"credit_stalls", "sends_eager", "a send found no room at its receiver",
            "Post receives earlier, or raise ROCEWAY_EAGER_MEMORY"},
    Trouble{"registration_failures", nullptr, "a buffer could not be registered with the NIC",
            "See ulimit -l"},
    Trouble{"single_copy_refusals", nullptr,
            "the kernel did not let a rank read a neighbour's memory",
            "Large messages within a host then take a copy more. See kernel.yama.ptrace_scope"},
    Trouble{"peers_stopped", nullptr, "a peer was found stopped, by a signal or a debugger", ""}};

void find_troubles(const Job& job, Findings& findings) {
  constexpr std::uint64_t kFewestOfMany = 20;
  for (const Trouble& trouble : kTroubles) {
    const std::uint64_t total = job.counter(trouble.counter);
    const std::uint64_t least =
        trouble.per != nullptr ? std::max(job.counter(trouble.per) / 100, kFewestOfMany) : 1;
    if (total < least) continue;
    const Rank& worst = *std::ranges::max_element(
        job.ranks, {}, [&](const Rank& rank) { return rank.counter(trouble.counter); });
    const std::string among = trouble.per != nullptr
                                  ? " (" + std::string{trouble.per} + " is " +
                                        std::to_string(job.counter(trouble.per)) + ')'
                                  : "";
    findings.push_back(
        {trouble.counter,
         true,
         {worst.number},
         trouble.event + (total == 1 ? " once" : ' ' + counted(total, "time")) + among +
             (worst.counter(trouble.counter) == total ? ", at " : ", most often at ") +
             name_ranks(Ranks{&worst}),
         trouble.advice});
  }
}

}  // namespace

std::vector<Finding> find_causes(const Job& job) {
  Findings findings;
  find_endings(job, findings);
  find_missing(job, findings);
  find_time(job, findings);
  find_troubles(job, findings);
  return findings;
}

}  // namespace roceway::report
