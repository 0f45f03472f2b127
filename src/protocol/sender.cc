#include "protocol/sender.h"

namespace roceway::protocol {
namespace {

// A nonblocking send that follows another to the same peer this closely, with no poll in between,
// is held to share packets. It is a few times what the system call for one packet takes.
constexpr Duration kBurstGap = 20us;
// Beyond this, a read by a NIC or within a host saves more in copies than its round trip costs. It
// is what Open MPI sends at once over TCP.
constexpr std::size_t kZeroCopyEagerLimit = std::size_t{64} << 10;
// An engine copies either way, and a rendezvous costs it three more sends. This much fits the
// window of a socket that nobody has tuned, so it leaves without a round trip.
constexpr std::size_t kEngineEagerLimit = std::size_t{128} << 10;

}  // namespace

Sender::Sender(Ledger& ledger, OpenSends& sends, Outbox& outbox) noexcept
    : ledger_{ledger},
      sends_{sends},
      outbox_{outbox},
      local_limit_{ledger.settings.eager_limit.value_or(kZeroCopyEagerLimit)},
      network_limit_{ledger.settings.eager_limit.value_or(
          ledger.host.nics().empty() ? kEngineEagerLimit : kZeroCopyEagerLimit)} {}

inline void Sender::number(Send& send) noexcept {
  Counters& counters = ledger_.counters;
  ++(send.peer->endpoints.local ? counters.sends_shared_memory : counters.sends_network);
  send.serial = send.peer->headers_sent++;
}

void Sender::post(Send& send) {
  Peer& peer = *send.peer;
  number(send);
  choose_protocol(send);
  const bool batching = !send.blocking && !peer.endpoints.local && ledger_.settings.batching;
  if (batching && peer.burst_poll == ledger_.polls && send.eager) {
    const Instant now = ledger_.host.now();
    if (now - std::exchange(peer.burst_time, now) <= kBurstGap) {
      ++ledger_.counters.sends_batched;
      queue(send);
      if (Outbox::is_full(peer)) {
        outbox_.flush(peer, true);
        peer.burst_time = ledger_.host.now();
      }
      return;
    }
  }
  if (!send.eager || send.flags != 0 || send.payload.packer != nullptr ||
      !outbox_.try_short(send)) {
    queue(send);
    outbox_.flush(peer);
  }
  if (send.blocking) outbox_.flush_messages();
  if (batching) {
    peer.burst_poll = ledger_.polls;
    peer.burst_time = ledger_.host.now();
  }
}

void Sender::choose_protocol(Send& send) noexcept {
  send.eager = is_eager(send);
  send.flags = send.synchronous ? record::kWantsFin : 0;
  if (!send.eager) return;
  if (!fits_one_message(send)) send.flags = record::kFragmented;
  send.peer->credit -= eager_cost(send.payload.size);
  ++ledger_.counters.sends_eager;
}

void Sender::starve(Send& send) noexcept {
  ++ledger_.counters.credit_stalls;
  // A payload that fits in what the receiver keeps of any header goes with it.
  send.eager = send.payload.size <= Message::kInlineSize;
  send.flags = record::kStarved | (send.eager || send.synchronous ? record::kWantsFin : 0);
  if (send.eager) ++ledger_.counters.sends_eager;
}

void Sender::pend(Send& send) {
  Peer& peer = *send.peer;
  number(send);
  if (peer.holds || !try_queue(send)) {
    ledger_.held[&peer].push_back(send);
    peer.holds = true;
    release(peer);
  }
  outbox_.flush(peer);
  if (send.blocking) outbox_.flush_messages();
}

bool Sender::try_queue(Send& send) {
  Peer& peer = *send.peer;
  const bool starved = lacks_credit(send);
  if (starved && !peer.refused && !peer.said_goodbye) return false;
  List<Request>::remove(send);
  peer.spent = true;
  starved ? starve(send) : choose_protocol(send);
  queue(send);
  return true;
}

void Sender::release(Peer& peer) {
  if (!peer.holds) return;
  List<Request>& held = ledger_.held[&peer];
  while (!held.empty() && try_queue(static_cast<Send&>(*held.front()))) {
  }
  if (held.empty()) {
    peer.holds = false;
    ledger_.held.erase(&peer);
    return;
  }
  if (peer.requested) return;
  peer.requested = true;
  peer.spent = false;
  ++peer.open_sends;
  ledger_.peers.await(peer);
  outbox_.add_control(
      peer, {.kind = record::Kind::kRequestCredit, .size = eager_cost(held.front()->payload.size)});
}

bool Sender::on_credit(Peer& peer, const record::Control& credit) {
  peer.credit += credit.size;
  if (credit.size != 0) peer.refused = false;
  if (credit.index != 0 && !peer.said_goodbye) {
    if (!peer.requested) return false;
    peer.requested = false;
    --peer.open_sends;
    // While each round trip lets something go, the receiver is taking messages and is asked again.
    peer.refused = peer.holds && !peer.spent &&
                   lacks_credit(static_cast<const Send&>(*ledger_.held[&peer].front()));
  }
  release(peer);
  return true;
}

void Sender::on_recall(Peer& peer, std::size_t most) {
  const std::size_t credit = peer.holds ? 0 : std::min<std::size_t>(most, peer.credit);
  peer.credit -= credit;
  outbox_.add_control(peer, {.kind = record::Kind::kReturnCredit, .size = credit});
}

// The peer may end without an answer.
void Sender::on_goodbye(Peer& peer) {
  if (peer.requested) --peer.open_sends;
  peer.requested = false;
  release(peer);
}

void Sender::queue(Send& send) {
  // An eager send is not to wait for its receive, or two ranks that both send first would hang.
  const bool starved = (send.flags & record::kStarved) != 0;
  Send* const copy = starved && !send.synchronous ? sends_.make_copy(send) : nullptr;
  Send& queued = copy != nullptr ? *copy : send;
  sends_.open(queued, !starved && !send.eager);
  // A blocking send would wait for a receiver that computes.
  if (send.flags == record::kFragmented && !send.blocking) sends_.pin(send);
  outbox_.add_header(queued);
}

// It goes behind the header of `send`, so the receiver has seen that.
void Sender::cancel(const Send& send, Send& cancellation) {
  if (send.peer->holds) {
    send.peer->refused = true;
    release(*send.peer);
  }
  const Send* const open = sends_.find_by_serial(*send.peer, send.serial);
  cancellation.is_cancellation = true;
  cancellation.eager = false;
  cancellation.flags = open != nullptr ? record::kWantsFin : 0;
  cancellation.peer_handle = open != nullptr ? open->handle : 0;
  cancellation.serial = send.serial;
  sends_.open(cancellation, false);
  outbox_.add_header(cancellation);
  outbox_.flush(*send.peer);
}

Send* Sender::awaiting_answer(Peer& peer, std::uint32_t handle) const noexcept {
  Send* const send = sends_.find(peer, handle);
  return send != nullptr && !List<Request>::holds(*send) ? send : nullptr;
}

bool Sender::on_fin(Peer& peer, const record::Control& fin) noexcept {
  Send* const send = awaiting_answer(peer, fin.first);
  if (send == nullptr || send->is_cancellation) return false;
  // One that a receive had no room for at all is a pipeline of no fragments.
  if (!send->eager)
    ++(fin.size != 0 ? ledger_.counters.sends_read : ledger_.counters.sends_pipeline);
  sends_.close(*send);
  return true;
}

bool Sender::on_cts(Peer& peer, const record::Control& cts) noexcept {
  Send* const send = awaiting_answer(peer, cts.first);
  if (send == nullptr || send->eager || cts.size == 0 || cts.size > send->payload.size) {
    return false;
  }
  ++ledger_.counters.sends_pipeline;
  send->peer_handle = cts.second;
  send->to_move = cts.size;
  outbox_.add_pipelined(*send);
  return true;
}

bool Sender::on_cancelled(Peer& peer, const record::Control& answer) {
  Send* const cancellation = awaiting_answer(peer, answer.first);
  if (cancellation == nullptr || !cancellation->is_cancellation) return false;
  const auto verdict = static_cast<record::Verdict>(answer.index);
  if (verdict == record::Verdict::kClaimed) {
    // The wait must end although that receive may be long in coming.
    Send* const send = awaiting_answer(peer, cancellation->peer_handle);
    if (send == nullptr || send->eager) return false;
    if (!send->is_copy) sends_.detach(*send);
  }
  cancellation->cancelled = verdict == record::Verdict::kDropped;
  cancellation->is_cancellation = false;
  sends_.close(*cancellation);
  return true;
}

}  // namespace roceway::protocol
