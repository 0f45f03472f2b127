// A read-only walk over the program's unfinished requests, wherever in the worker they lie.
#pragma once

#include <cstdint>

#include "protocol/match/posted_receives.h"
#include "protocol/open_sends.h"
#include "protocol/sender.h"

namespace roceway::protocol {

// The last probe that found no message.
struct FailedProbe {
  Envelope pattern;
  const Peer* peer = nullptr;
};

// What is under way with one peer, apart from posted receives and sends that wait for an answer.
struct Transfers {
  bool receiving = false;  // A matched receive or a one-sided access waits for the peer.
  bool sending = false;    // A send waits for credit, for the transport, or to leave.
  // The program's send that is next for the transport, if room there is all that it waits for.
  const Send* next_unanswered = nullptr;
  const Send* next_pending = nullptr;  // The oldest send that waits for credit.
};

// Callers of this class hold the worker's lock.
class OpenRequests {
 public:
  OpenRequests(Peers& peers, const Sender& sender, const OpenSends& sends,
               const PostedReceives& receives) noexcept
      : peers_{peers}, sender_{sender}, sends_{sends}, receives_{receives} {}

  // Visits the receives that have not matched, until `visit` returns false.
  template <typename Visit>
  void visit_receives(Visit visit) const {
    receives_.visit_while(visit);
  }
  // Visits the program's sends that wait for an answer, until `visit` returns false. The worker's
  // copies are skipped, but count towards `most_looked_at`.
  template <typename Visit>
  void visit_sends(Visit visit, std::size_t most_looked_at = SIZE_MAX) const {
    sends_.visit_while(
        [&](const Send& send) { return (send.is_copy() || visit(send)) && --most_looked_at != 0; });
  }
  // Visits each peer with its Transfers. `posted_for` gives the number of receives from a peer that
  // visit_receives() has visited.
  template <typename Count, typename Visit>
  void visit_transfers(Count posted_for, Visit visit) const {
    peers_.for_each([&](const Peer& peer) {
      const OutputState& output = peer.output;
      const std::uint32_t open = peer.liveness.open_receives();
      const Send* const next = output.first_header();
      const bool unanswered = next != nullptr && !next->is_copy() && !OpenSends::is_answered(*next);
      visit(peer, Transfers{.receiving = open != 0 && open > posted_for(peer),
                            .sending = peer.sending.has_pending() || output.has_sends(),
                            .next_unanswered = unanswered ? next : nullptr,
                            .next_pending = sender_.first_pending(peer)});
    });
  }

 private:
  Peers& peers_;
  const Sender& sender_;
  const OpenSends& sends_;
  const PostedReceives& receives_;
};

}  // namespace roceway::protocol
