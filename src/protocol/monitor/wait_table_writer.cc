#include "protocol/monitor/wait_table_writer.h"

#include <algorithm>

#include "statistics/segment.h"

namespace roceway::protocol {
namespace {

using statistics::Wait;
using statistics::Waits;

static_assert(Wait::kAny == kAny);

// A million may be open, and most of them copies that the program does not wait for.
constexpr unsigned kMostSendsLookedAt = 1024;

Wait describe(Wait::Kind kind, const Envelope& envelope, std::size_t bytes, const Peer* peer,
              const Peers& peers) noexcept {
  Wait wait{.kind = kind, .tag = envelope.tag, .context = envelope.context, .bytes = bytes};
  if (peer == nullptr) return wait;
  wait.other_job = peers.in_own_job(*peer) ? 0 : 1;
  wait.peer = static_cast<std::int32_t>(rank_of(peer->card.name));
  statistics::set_text(wait.host, peer->card.host);
  return wait;
}

}  // namespace

void WaitTableWriter::write(Duration quiet, const FailedProbe* probe, Ledger& ledger,
                            const PostedReceives& receives, const OpenSends& sends) noexcept {
  if (table_ == nullptr) return;
  Waits waits{.quiet = quiet};
  const auto add = [&](Wait::Kind kind, const Request& request) {
    waits.add(describe(kind, request.envelope, request.payload.size, request.peer, ledger.peers));
    return !waits.full();
  };

  if (probe != nullptr) {
    waits.add(describe(Wait::Kind::kProbe, probe->pattern, 0, probe->peer, ledger.peers));
  }
  // Neither kind is to crowd out the other.
  unsigned looked_at = 0;
  sends.visit_while([&](const Send& send) {
    if (!send.is_copy) add(Wait::Kind::kSend, send);
    return waits.count < Waits::kMost / 2 && ++looked_at < kMostSendsLookedAt;
  });
  std::array<const Peer*, Waits::kMost> sources{};
  receives.visit_while([&](const Receive& receive) {
    sources[waits.count] = receive.peer;
    return add(Wait::Kind::kReceive, receive);
  });
  ledger.peers.for_each([&](const Peer& peer) {
    if (waits.full()) return;
    if (peer.open_receives > std::count(sources.begin(), sources.end(), &peer)) {
      waits.add(describe(Wait::Kind::kTransfer, {0, 0, kAny}, 0, &peer, ledger.peers));
    }
    // One that needs no answer waits only for room in the channel.
    const auto* const first = static_cast<const Send*>(peer.headers.front());
    if (first != nullptr && !first->is_copy && !OpenSends::is_answered(*first)) {
      add(Wait::Kind::kSend, *first);
    }
    if (peer.holds) add(Wait::Kind::kSend, *ledger.held.at(&peer).front());
  });
  table_->write(waits);
  lists_any_ = waits.count != 0;
}

}  // namespace roceway::protocol
