#include "protocol/sender.h"

#include <cassert>

namespace roceway::protocol {
namespace {

// A nonblocking send that follows another to the same peer this closely, with no poll in between,
// is batched to share packets. The gap is a few times what the system call for one packet takes.
constexpr Duration kBurstGap = 20us;
// Beyond this size, a read by a NIC or within a host saves more in copies than its round trip
// costs. Open MPI sends as much at once over TCP.
constexpr std::size_t kZeroCopyEagerLimit = std::size_t{64} << 10;
// An engine copies either way, and a rendezvous costs it three more sends. This much fits the
// window of a socket that nobody has tuned, so it leaves without a round trip.
constexpr std::size_t kEngineEagerLimit = std::size_t{128} << 10;

}  // namespace

Sender::Sender(Peers& peers, OpenSends& sends, Outbox& outbox, const Settings& settings,
               const fabric::Host& host, Counters& counters) noexcept
    : peers_{peers},
      sends_{sends},
      outbox_{outbox},
      settings_{settings},
      clock_{host},
      counters_{counters},
      local_limit_{settings.eager_limit.value_or(kZeroCopyEagerLimit)},
      network_limit_{settings.eager_limit.value_or(host.nics().empty() ? kEngineEagerLimit
                                                                       : kZeroCopyEagerLimit)} {}

inline void Sender::number(Send& send) noexcept {
  ++(send.peer->endpoints().local ? counters_.sends_shared_memory : counters_.sends_network);
  send.serial = send.peer->sending.take_serial();
}

void Sender::post(Send& send) {
  Peer& peer = *send.peer;
  SendState& state = peer.sending;
  number(send);
  choose_protocol(send);
  const bool batching = !send.blocking && !peer.endpoints().local && settings_.batching;
  if (batching && state.is_in_burst(polls_) && send.eager) {
    if (state.extend_burst(clock_.now()) <= kBurstGap) {
      ++counters_.sends_batched;
      queue(send);
      if (Outbox::is_full(peer)) {
        outbox_.flush(peer, true);
        state.extend_burst(clock_.now());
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
  if (batching) state.start_burst(polls_, clock_.now());
}

void Sender::choose_protocol(Send& send) noexcept {
  send.eager = is_eager(send);
  send.flags = send.synchronous ? record::kWantsFin : 0;
  if (!send.eager) return;
  if (!fits_one_message(send)) send.flags = record::kFragmented;
  send.peer->sending.credit().spend(eager_cost(send.payload.size));
  ++counters_.sends_eager;
}

void Sender::choose_starved_protocol(Send& send) noexcept {
  ++counters_.credit_stalls;
  // The receiver keeps this much with any header, so such a payload costs it no more memory.
  send.eager = send.payload.size <= Message::kInlineSize;
  send.flags = record::kStarved | (send.eager || send.synchronous ? record::kWantsFin : 0);
  if (send.eager) ++counters_.sends_eager;
}

void Sender::pend(Send& send) {
  Peer& peer = *send.peer;
  number(send);
  if (peer.sending.has_pending() || !try_queue(send)) {
    pending_[&peer].push_back(send);
    peer.sending.on_send_pending();
    progress_pending(peer);
  }
  outbox_.flush(peer);
  if (send.blocking) outbox_.flush_messages();
}

const Send* Sender::first_pending(const Peer& peer) const noexcept {
  if (!peer.sending.has_pending()) return nullptr;
  const auto found = pending_.find(&peer);
  assert(found != pending_.end());
  return static_cast<const Send*>(found->second.front());
}

bool Sender::try_queue(Send& send) {
  Peer& peer = *send.peer;
  const bool starved = lacks_credit(send);
  if (starved && !peer.sending.credit().is_refused() && !peer.liveness.said_goodbye()) return false;
  List<Request>::remove(send);
  peer.sending.credit().on_pending_sent();
  if (starved) {
    choose_starved_protocol(send);
  } else {
    choose_protocol(send);
  }
  queue(send);
  return true;
}

void Sender::progress_pending(Peer& peer) {
  SendState& state = peer.sending;
  if (!state.has_pending()) return;
  List<Request>& pending = pending_[&peer];
  while (!pending.empty() && try_queue(static_cast<Send&>(*pending.front()))) {
  }
  if (pending.empty()) {
    state.on_pending_drained();
    pending_.erase(&peer);
    return;
  }
  if (state.credit().is_requested()) return;
  state.credit().open_request();
  peers_.await_send(peer);
  outbox_.add_control(peer, {.kind = record::Kind::kRequestCredit,
                             .size = eager_cost(pending.front()->payload.size)});
}

bool Sender::on_credit(Peer& peer, const record::Control& grant) {
  SendCredit& credit = peer.sending.credit();
  credit.add(grant.size);
  if (grant.index != 0 && !peer.liveness.said_goodbye()) {
    if (!credit.is_requested()) return false;
    const bool advanced = credit.close_request();
    peer.liveness.remove_send();
    // While each round trip lets a send go, the receiver is taking messages and is asked again.
    const Send* const first = first_pending(peer);
    credit.set_refused(first != nullptr && !advanced && lacks_credit(*first));
  }
  progress_pending(peer);
  return true;
}

void Sender::on_recall(Peer& peer, std::size_t most) {
  const std::size_t credit = peer.sending.has_pending() ? 0 : peer.sending.credit().give_back(most);
  outbox_.add_control(peer, {.kind = record::Kind::kReturnCredit, .size = credit});
}

void Sender::on_goodbye(Peer& peer) {
  // The peer may end without answering the request for credit.
  if (SendCredit& credit = peer.sending.credit(); credit.is_requested()) {
    credit.close_request();
    peer.liveness.remove_send();
  }
  progress_pending(peer);
}

void Sender::queue(Send& send) {
  // A send within the eager limit must not wait for its receive, or two ranks that both send first
  // would hang. So a starved send is copied.
  const bool starved = (send.flags & record::kStarved) != 0;
  Send* const copy = starved && !send.synchronous ? sends_.make_copy(send) : nullptr;
  Send& queued = copy != nullptr ? *copy : send;
  sends_.open(queued, !starved && !send.eager);
  // A pinned send finishes on delivery, so a blocking one would wait for a receiver that computes.
  if (send.flags == record::kFragmented && !send.blocking) sends_.pin(send);
  outbox_.add_header(queued);
}

void Sender::cancel(const Send& send, Send& cancellation) {
  // The cancellation must follow the header of `send`, so no send may stay pending.
  if (send.peer->sending.has_pending()) {
    send.peer->sending.credit().set_refused(true);
    progress_pending(*send.peer);
    assert(!send.peer->sending.has_pending());
  }
  const Send* const open = sends_.find_by_serial(*send.peer, send.serial);
  cancellation.role = Send::Role::kCancellation;
  cancellation.eager = false;
  cancellation.flags = open != nullptr ? record::kWantsFin : 0;
  cancellation.peer_handle = open != nullptr ? open->handle : 0;
  cancellation.serial = send.serial;
  sends_.open(cancellation, false);
  outbox_.add_header(cancellation);
  outbox_.flush(*send.peer);
}

// A send that is still on a queue of the outbox cannot have been answered.
Send* Sender::awaiting_answer(Peer& peer, std::uint32_t handle) const noexcept {
  Send* const send = sends_.find(peer, handle);
  return send != nullptr && !List<Request>::holds(*send) ? send : nullptr;
}

bool Sender::on_fin(Peer& peer, const record::Control& fin) noexcept {
  Send* const send = awaiting_answer(peer, fin.first);
  if (send == nullptr || send->is_cancellation()) return false;
  // A rendezvous whose receive had no room at all counts as a pipeline of no fragments.
  if (!send->eager) ++(fin.size != 0 ? counters_.sends_read : counters_.sends_pipeline);
  sends_.close(*send);
  return true;
}

bool Sender::on_cts(Peer& peer, const record::Control& cts) noexcept {
  Send* const send = awaiting_answer(peer, cts.first);
  if (send == nullptr || send->eager || cts.size == 0 || cts.size > send->payload.size) {
    return false;
  }
  ++counters_.sends_pipeline;
  send->peer_handle = cts.second;
  send->to_move = cts.size;
  outbox_.add_pipelined(*send);
  return true;
}

bool Sender::on_cancelled(Peer& peer, const record::Control& answer) {
  Send* const cancellation = awaiting_answer(peer, answer.first);
  if (cancellation == nullptr || !cancellation->is_cancellation()) return false;
  const auto verdict = static_cast<record::Verdict>(answer.index);
  if (verdict == record::Verdict::kClaimed) {
    // The wait for a cancelled send must end, although the matched probe's receive may come late.
    Send* const send = awaiting_answer(peer, cancellation->peer_handle);
    if (send == nullptr || send->eager) return false;
    if (!send->is_copy()) sends_.detach(*send);
  }
  cancellation->cancelled = verdict == record::Verdict::kDropped;
  cancellation->role = Send::Role::kMessage;
  sends_.close(*cancellation);
  return true;
}

}  // namespace roceway::protocol
