#include "mca/common/job_barrier.h"

#include <cstdlib>
#include <deque>
#include <string_view>
#include <thread>

#include "mca/common/open_mpi.h"
#include "mca/common/stack.h"
#include "mca/release/release.h"

namespace roceway::mca {
namespace {

// A barrier of empty messages to and from rank 0. It is the last resort, as it connects ranks that
// may never have talked.
class MessageBarrier {
 public:
  void wait() {
    if (rank_of(own_name()) == 0) {
      for (std::uint32_t rank = 1; rank < job_size(); ++rank) await(rank);
      for (std::uint32_t rank = 1; rank < job_size(); ++rank) notify(rank);
    } else {
      notify(0);
      await(0);
    }
    // The pauses let the acknowledgement of rank 0's answer go out.
    pause();
    do pause();
    while (!worker_.drained());
  }

 private:
  static constexpr std::uint32_t kContext = ~std::uint32_t{1};  // No communicator has this context.

  static void prepare(protocol::Request& request, std::uint32_t peer, std::uint32_t source) {
    auto* const process = ompi_proc_for_name({job_of(own_name()), peer});
    request.peer = &Stack::meet(*reinterpret_cast<ompi_proc_t*>(process));
    request.envelope = {kContext, static_cast<std::int32_t>(source), 0};
    request.caller_polls = true;  // progress() clears this when the request has finished.
  }

  // Hours may pass in the barrier, during which other ranks need the cores.
  static constexpr Duration kPollInterval = 1ms;

  static void pause() {
    opal_progress();
    std::this_thread::sleep_for(kPollInterval);
  }

  void notify(std::uint32_t rank) {
    protocol::Send& send = sends_.emplace_back();
    prepare(send, rank, rank_of(own_name()));
    static_cast<void>(worker_.post(send));
  }

  // A rank whose own fence has just succeeded sends nothing, and ends.
  void await(std::uint32_t rank) {
    protocol::Receive& receive = receives_.emplace_back();
    prepare(receive, rank, rank);
    const protocol::Peer& peer = *receive.peer;
    if (worker_.post(receive)) return;
    while (receive.caller_polls && !worker_.has_lost(peer)) pause();
  }

  protocol::Worker& worker_ = Stack::worker();
  std::deque<protocol::Send> sends_;
  std::deque<protocol::Receive> receives_;
};

// Slurm's fence gives up after five minutes, and can also report success while ranks on other nodes
// still work. A second timeout after that of Open MPI's own fence may make Slurm kill the job step.
bool is_under_slurm() {
  const char* const job = std::getenv("PMIX_NAMESPACE");
  return job != nullptr && std::string_view{job}.starts_with("slurm.");
}

}  // namespace

void wait_for_job() noexcept {
  if (!is_under_slurm() && release::fence()) return;
  // The worker holds the requests with a rank that has ended until the worker is destroyed, so the
  // barriers are kept.
  static std::deque<MessageBarrier> barriers;
  barriers.emplace_back().wait();
}

}  // namespace roceway::mca
