#include "protocol/rma/waiter.h"

namespace roceway::protocol::rma {
namespace {

// With more open accesses than this in a window, its next access waits for some to complete.
constexpr std::size_t kMostOpenAccesses = 4096;

}  // namespace

void Waiter::catch_up() noexcept {
  calls_until_poll_ = group_.all_mapped() ? kCallsPerPollInMemory : kCallsPerPoll;
  do {
    poll();
  } while (group_.open().count > kMostOpenAccesses);
}

bool Waiter::has_died(int rank) const {
  if (const Member* const member = group_.find(rank)) {
    const Peer& peer = member->peer();
    if (peer.endpoints().local) return ifaces_.has_ended(peer.id.name);
  }
  const auto found = group_.neighbours().find(rank);
  return found != group_.neighbours().end() && found->second.process != 0 &&
         LocalProcess{found->second.process}.has_ended();
}

void Waiter::report_death(int rank, const char* when) noexcept {
  peers_.fatal("rank " + std::to_string(rank) + " of a window has died " + when +
               "; look for its own error message, or for the out-of-memory killer " +
               "in the host's log");
}

}  // namespace roceway::protocol::rma
