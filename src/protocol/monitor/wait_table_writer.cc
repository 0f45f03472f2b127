#include "protocol/monitor/wait_table_writer.h"

#include <algorithm>

#include "statistics/segment.h"

namespace roceway::protocol {
namespace {

using statistics::Wait;
using statistics::Waits;

static_assert(Wait::kAny == kAny);

// A million sends may be open, and most of them copies that the program does not wait for.
constexpr unsigned kMostSendsLookedAt = 1024;

Wait describe(Wait::Kind kind, const Envelope& envelope, std::size_t bytes, const Peer* peer,
              const Peers& peers) noexcept {
  Wait wait{.kind = kind, .tag = envelope.tag, .context = envelope.context, .bytes = bytes};
  if (peer == nullptr) return wait;
  wait.other_job = peers.in_own_job(*peer) ? 0 : 1;
  wait.peer = static_cast<std::int32_t>(rank_of(peer->id.name));
  statistics::set_text(wait.host, peer->id.host);
  return wait;
}

}  // namespace

void WaitTableWriter::write(Duration quiet, const FailedProbe* probe) noexcept {
  if (table_ == nullptr) return;
  Waits waits{.quiet = quiet};
  const auto add = [&](Wait::Kind kind, const Request& request) {
    waits.add(describe(kind, request.envelope, request.payload.size, request.peer, peers_));
  };

  if (probe != nullptr) {
    waits.add(describe(Wait::Kind::kProbe, probe->pattern, 0, probe->peer, peers_));
  }
  // Sends get half of the table, so that they do not crowd out the receives.
  requests_.visit_sends(
      [&](const Send& send) {
        add(Wait::Kind::kSend, send);
        return waits.count < Waits::kMost / 2;
      },
      kMostSendsLookedAt);
  std::array<const Peer*, Waits::kMost> sources{};
  requests_.visit_receives([&](const Receive& receive) {
    sources[waits.count] = receive.peer;
    add(Wait::Kind::kReceive, receive);
    return !waits.full();
  });
  const auto posted_for = [&](const Peer& peer) { return std::ranges::count(sources, &peer); };
  requests_.visit_transfers(posted_for, [&](const Peer& peer, const Transfers& transfers) {
    if (waits.full()) return;
    if (transfers.receiving) {
      waits.add(describe(Wait::Kind::kTransfer, {0, 0, kAny}, 0, &peer, peers_));
    }
    for (const Send* const send : {transfers.next_unanswered, transfers.next_pending}) {
      if (send != nullptr) add(Wait::Kind::kSend, *send);
    }
  });
  table_->write(waits);
  lists_any_ = waits.count != 0;
}

}  // namespace roceway::protocol
