#include "protocol/sender.h"

namespace roceway::protocol {
namespace {

// Sends to one peer are a burst if they are no further apart than this, with no poll in between.
constexpr Duration kBurstGap = 20us;
// A program need not call again after a blocking send, which would leave a held one to the keeper.
// So those are held only where many in a row show that more are likely to come.
constexpr std::uint8_t kLongBurst = 8;
constexpr std::size_t kLargestHeldCopy = 1024;
// Within a host a round trip is nothing, but a single copy has to enter the kernel and find pages.
constexpr std::size_t kLocalCrossover = std::size_t{32} << 10;

}  // namespace

bool Sender::try_send(Peer& peer, const Envelope& envelope, Bytes payload) noexcept {
  const std::size_t cost = eager_cost(payload.size());
  if (peer.burst_poll == ledger_.polls || peer.credit < cost ||
      payload.size() > ledger_.settings.eager_limit || peer.failed() ||
      !outbox_.try_short(peer, envelope, payload)) {
    return false;
  }
  peer.credit -= cost;
  ++ledger_.counters.sends_eager;
  if (peer.channel.local) {
    ++ledger_.counters.sends_shared_memory;
  } else {
    ++ledger_.counters.sends_network;
    // With the time left as it was, which spares the clock: a burst starts at the next send.
    peer.burst_poll = ledger_.polls;
  }
  outbox_.flush_messages();
  return true;
}

void Sender::post(Send& send) {
  Peer& peer = *send.peer;
  Counters& counters = ledger_.counters;
  ++(peer.channel.local ? counters.sends_shared_memory : counters.sends_network);
  const bool small = is_small(send);
  choose_protocol(send);
  const bool batching = small && !peer.channel.local && ledger_.settings.batching;
  const bool hold = batching && should_hold(send);

  if (!hold && send.eager && send.flags == 0 && send.payload.packer == nullptr &&
      outbox_.try_short(peer, send.envelope, {send.payload.data, send.payload.size})) {
    ledger_.finish(send);
  } else {
    // A small send is not to wait for its receive, or two ranks that both send first would hang.
    const bool starved = (send.flags & record::kStarved) != 0;
    const bool let_go = !send.synchronous && (starved || (hold && send.blocking));
    Send* const copy = let_go ? sends_.make_copy(send) : nullptr;
    Send& queued = copy != nullptr ? *copy : send;
    sends_.open(queued, !small);
    outbox_.add_header(queued);
    if (hold) ++counters.sends_batched;
    if (!hold || peer.header_bytes >= peer.channel.max_message) outbox_.flush(peer);
  }
  if (send.blocking && !hold) outbox_.flush_messages();
  if (batching && (!hold || peer.burst_length == 0)) {
    peer.burst_poll = ledger_.polls;
    peer.burst_time = ledger_.host.now();
  }
}

void Sender::choose_protocol(Send& send) noexcept {
  send.eager = is_small(send);
  send.flags = send.synchronous ? record::kWantsDone : 0;
  if (lacks_credit(send)) [[unlikely]] {
    ++ledger_.counters.credit_stalls;
    // The header goes all the same, or a receive that waits for it might never match. A payload
    // that fits in what the receiver keeps of any header goes with it.
    send.flags = record::kStarved | record::kWantsDone;
    send.eager = send.payload.size <= Message::kInlineSize;
  } else if (send.eager || should_go_in_parts(send)) {
    if (!std::exchange(send.eager, true)) send.flags = record::kInParts;
    send.peer->credit -= eager_cost(send.payload.size);
  }
  if (send.eager) ++ledger_.counters.sends_eager;
}

// Only what the program may be waiting for. In a stream the round trips overlap anyway, and reads
// cost less and are under the receiver's budget.
bool Sender::should_go_in_parts(const Send& send) noexcept {
  Peer& peer = *send.peer;
  const std::size_t size = send.payload.size;
  if (std::exchange(parts_poll_, ledger_.polls) != ledger_.polls) parts_bytes_ = 0;
  const std::size_t most = peer.channel.local
                               ? std::min(ledger_.settings.eager_limit, kLocalCrossover)
                               : std::min(most_in_parts_, peer.crossover.size());
  // As much credit again is left for small messages, which need it.
  if (parts_bytes_ + size > most || send.synchronous || peer.open_sends != 0 ||
      !peer.headers.empty() || peer.credit < 2 * eager_cost(size) ||
      (!peer.channel.local && peer.crossover.wants_sample())) {
    return false;
  }
  parts_bytes_ += size;
  return true;
}

// The first of a burst goes at once and the others wait for a poll. But if the last two bursts were
// short and of one length, this is taken to be a third, and all go together with its last.
bool Sender::should_hold(const Send& send) noexcept {
  Peer& peer = *send.peer;
  if (peer.burst_poll != ledger_.polls) {
    const std::uint8_t ended = std::exchange(peer.burst_length, 0);
    const bool repeats = std::exchange(peer.last_burst, ended) == ended && ended < kLongBurst;
    peer.usual_burst = repeats ? ended : 0;
    return !send.blocking && peer.usual_burst != 0;
  }
  const Instant now = ledger_.host.now();
  const bool goes_on = now - std::exchange(peer.burst_time, now) <= kBurstGap;
  peer.burst_length = goes_on ? std::min<std::uint8_t>(peer.burst_length + 1, kLongBurst) : 0;
  if (!send.blocking) return goes_on && peer.burst_length != peer.usual_burst;
  return peer.burst_length >= kLongBurst && !send.synchronous &&
         send.payload.size <= kLargestHeldCopy;
}

Send* Sender::awaiting_answer(Peer& peer, std::uint32_t handle) const noexcept {
  Send* const send = sends_.find(peer, handle);
  return send != nullptr && !List<Request>::holds(*send) ? send : nullptr;
}

bool Sender::on_done(Peer& peer, const record::Control& done) noexcept {
  Send* const send = awaiting_answer(peer, done.first);
  if (send == nullptr) return false;
  // One that a receive had no room for at all is a pipeline of no fragments.
  if (!send->eager)
    ++(done.size != 0 ? ledger_.counters.sends_read : ledger_.counters.sends_pipeline);
  if ((send->flags & record::kReadNetwork) != 0 && done.time != 0 &&
      done.size == send->payload.size) {
    peer.crossover.on_rendezvous(ledger_.host.now() - send->announced, Duration{done.time},
                                 done.size);
  }
  sends_.close(*send);
  return true;
}

bool Sender::on_clear(Peer& peer, const record::Control& clear) noexcept {
  Send* const send = awaiting_answer(peer, clear.first);
  if (send == nullptr || send->eager || clear.size == 0 || clear.size > send->payload.size) {
    return false;
  }
  ++ledger_.counters.sends_pipeline;
  send->peer_handle = clear.second;
  send->to_move = clear.size;
  outbox_.add_stream(*send);
  return true;
}

}  // namespace roceway::protocol
