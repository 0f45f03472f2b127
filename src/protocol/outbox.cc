#include "protocol/outbox.h"

#include <algorithm>

#include "protocol/rma/peer_queues.h"
#include "uct/component.h"

namespace roceway::protocol {
namespace {

using record::Kind;

constexpr std::uint8_t kReadable = record::kReadNetwork | record::kReadLocal;
// After this many active messages to one peer, other peers and the receiving side get their turn.
constexpr unsigned kMessagesPerFlush = 16;
constexpr unsigned kRetriesPerPoll = 32;
// Room for any one element of a datatype, which a packer does not split.
constexpr std::size_t kSmallestFragment = 256;
// An eager message is fragmented rather than leave this much of an active message empty.
constexpr std::size_t kLargestWaste = 8192;

bool is_whole(const Send& send) noexcept { return send.eager && send.flags != record::kFragmented; }

std::size_t header_size(const Send& send) noexcept {
  const std::size_t handle = OpenSends::is_answered(send) ? sizeof send.handle : 0;
  const std::size_t source = (send.flags & kReadable) != 0 ? sizeof(RemoteBuffer) : 0;
  return sizeof(record::Header) + handle + (is_whole(send) ? send.payload.size : 8 + source);
}

std::size_t packed_size(const Send& send) noexcept {
  return header_size(send) + (send.flags == record::kFragmented ? send.payload.size : 0);
}

// Whether the peer's next fragment is sent from the program's buffer. A send's first fragment goes
// with its header, and is always copied.
bool has_zcopy_fragment(const Peer& peer) noexcept {
  const Send* const first = peer.output.first_header();
  return first != nullptr && first->to_move != 0 && first->registration != nullptr;
}

record::Header header_of(const Send& send) noexcept {
  const Kind kind = send.is_cancellation() ? Kind::kCancel : Kind::kRts;
  return {send.eager ? Kind::kEager : kind, send.flags,
          static_cast<std::uint16_t>(is_whole(send) ? send.payload.size : 0), send.envelope};
}

}  // namespace

bool Outbox::try_short(Send& send) noexcept {
  Peer& peer = *send.peer;
  if (!peer.output.is_greeted() || peer.output.has_headers()) return false;
  const Bytes payload{send.payload.data, send.payload.size};
  if (!send.wakes_keeper && mailboxes_.try_post(peer, send.envelope, payload)) {
    ++counters_.sends_mailbox;
    completions_.finish(send);
    return true;
  }
  struct {
    Name name;
    record::Header header;
  } start{own_name_, header_of(send)};
  static_assert(sizeof start == sizeof(Name) + sizeof(record::Header));
  const std::array<uct_iov_t, 2> pieces{
      {{&start, sizeof start, nullptr, 0, 1}, {send.payload.data, payload.size(), nullptr, 0, 1}}};
  if (sizeof start + payload.size() > peer.endpoints().max_short ||
      uct_ep_am_short_iov(peer.endpoints().messages.get(), record::kMessageId, pieces.data(),
                          pieces.size()) != UCS_OK) {
    return false;
  }
  if (peer.endpoints().local || uct::unsent_messages(peer.endpoints().messages.get()) == 0)
      [[likely]] {
    completions_.finish(send);
  } else {
    on_packed(send);
    unsent_.enlist(peer);
  }
  peer.output.on_message_sent();
  return true;
}

// The last byte of `send` has gone into the active message that is about to be counted.
void Outbox::on_packed(Send& send) noexcept {
  Peer& peer = *send.peer;
  if (peer.endpoints().local) {
    sends_.close(send);
    return;
  }
  peer.output.add_leaving(send);
}

void Outbox::finish_departed(Peer& peer) noexcept {
  if (!peer.output.has_leaving()) return;
  const std::size_t unsent =
      peer.failed() ? 0 : uct::unsent_messages(peer.endpoints().messages.get());
  while (Send* const send = peer.output.take_departed(unsent)) sends_.close(*send);
  if (peer.output.has_leaving()) stalled_.enlist(peer);
}

void Outbox::add_header(Send& send) noexcept {
  send.peer->output.add_header(send, packed_size(send));
  unsent_.push_back(*send.peer);
  messages_queued_ = true;
}

void Outbox::add_pipelined(Send& send) noexcept {
  send.peer->output.add_pipelined(send);
  unsent_.push_back(*send.peer);
}

void Outbox::add_control(Peer& peer, const record::Control& control) {
  if (peer.failed()) return;
  peer.output.add_control(control, control_queues_);
  unsent_.push_back(peer);
}

struct Outbox::Batch {
  Outbox& outbox;
  Peer& peer;
};

unsigned Outbox::flush(Peer& peer, bool only_full) noexcept {
  Batch batch{*this, peer};
  const uct_pack_callback_t pack_batch = [](void* start, void* argument) noexcept {
    const Batch& self = *static_cast<Batch*>(argument);
    return self.outbox.pack(self.peer, static_cast<std::byte*>(start));
  };
  const bool attaches = !peer.output.is_greeted() && peer.endpoints().local;
  const SpareDescriptor::Loan loan{attaches ? &spare_descriptor_ : nullptr};
  unsigned sent = 0;
  for (; !peer.output.empty() && !peer.failed(); ++sent) {
    if (only_full && !is_full(peer)) break;
    ssize_t result = UCS_ERR_NO_RESOURCE;
    if (sent != kMessagesPerFlush) {
      result = has_zcopy_fragment(peer)
                   ? send_fragment_zcopy(peer)
                   : uct_ep_am_bcopy(peer.endpoints().messages.get(), record::kMessageId,
                                     pack_batch, &batch, 0);
    }
    if (result < 0) {
      // The network reports its failures through its error handler. Shared memory does not.
      if (result != UCS_ERR_NO_RESOURCE && peer.endpoints().local) {
        peers_.on_error(peer.endpoints().messages.get());
      }
      stalled_.push_back(peer);
      peers_.await(peer);
      finish_departed(peer);
      return sent;
    }
    peer.output.on_message_sent();
  }
  if (!only_full || peer.output.empty()) unsent_.remove(peer);
  finish_departed(peer);
  return sent;
}

ssize_t Outbox::send_fragment_zcopy(Peer& peer) noexcept {
  Send& send = *peer.output.first_header();
  struct {
    Name name;
    record::Control fragment;
  } start{own_name_, {.kind = Kind::kEagerFragment}};
  const std::size_t left = send.to_move - send.moved;
  const std::size_t size = start.fragment.size =
      std::min(left, peer.endpoints().max_message - sizeof start);
  LastFragment* const last = size == left ? last_fragments_.make() : nullptr;
  if (last != nullptr) {
    const uct_completion_callback_t on_delivered = [](uct_completion_t* completion) noexcept {
      auto* const fragment = static_cast<LastFragment*>(completion);
      // A failure ends the job, so the send need not finish.
      if (fragment->status == UCS_OK) fragment->outbox->sends_.close(*fragment->send);
      fragment->outbox->last_fragments_.destroy(fragment);
    };
    *last = {{on_delivered, 1, UCS_OK}, this, &send};
  }
  const uct_iov_t piece{send.payload.data + send.moved, size, send.registration, 0, 1};
  const ucs_status_t status = uct_ep_am_zcopy(peer.endpoints().messages.get(), record::kMessageId,
                                              &start, sizeof start, &piece, 1, 0, last);
  if (status != UCS_INPROGRESS) {
    if (last != nullptr) last_fragments_.destroy(last);
    return status;
  }
  send.moved += size;
  peer.output.on_header_bytes_packed(size);
  if (last != nullptr) List<Request>::remove(send);
  return static_cast<ssize_t>(size);
}

unsigned Outbox::flush_each() noexcept {
  unsigned sent = 0;
  while (Peer* const peer = unsent_.front()) sent += flush(*peer);
  messages_queued_ = false;
  return sent;
}

unsigned Outbox::retry_some(bool moved) noexcept {
  if (moved || due_.empty()) due_.append(stalled_);
  unsigned sent = 0;
  for (unsigned left = kRetriesPerPoll; left != 0 && !due_.empty(); --left) {
    sent += flush(*due_.front());
  }
  // The transport may have room for the stalled peers too.
  if (sent != 0 && !due_.empty()) due_.append(stalled_);
  return sent;
}

void Outbox::abandon_sends() noexcept {
  peers_.for_each([](Peer& peer) { peer.output.abandon_sends(); });
}

bool Outbox::waits_for_local() noexcept {
  for (List<Peer, Unsent>* const list : {&unsent_, &stalled_}) {
    for (const Peer& peer : *list) {
      if (peer.endpoints().local) return true;
    }
  }
  return false;
}

std::size_t Outbox::pack(Peer& peer, std::byte* start) noexcept {
  Writer out{start};
  const auto room = [&] { return peer.endpoints().max_message - out.size(); };
  out.raw(own_name_);
  if (!peer.output.is_greeted()) {
    peer.output.on_hello_packed();
    // With this rank's address the peer can answer without the modex, which its keeper could not
    // use.
    const Bytes address = peers_.encoded_address();
    out.raw(record::Control{
        .kind = Kind::kHello, .first = peer.endpoints().local, .size = address.size()});
    out.bytes(address);
  }
  while (peer.output.has_controls() && room() >= sizeof(record::Control)) {
    if (record::Control& control = peer.output.first_control(); control.kind != Kind::kMonitor)
        [[likely]] {
      out.raw(control);
    } else if (!monitor_messages_.pack(control, out, room())) {
      continue;
    }
    peer.output.pop_control(control_queues_);
  }
  peer.output.pack_rma([&] { return peer.rma_queues()->pack(out); });
  pack_messages(peer, out);
  if (peer.granted.account().may_repay() && !peer.liveness.said_goodbye() &&
      room() >= sizeof(record::Control)) {
    out.raw(record::Control{.kind = Kind::kCredit, .size = peer.granted.repay()});
  }
  return out.size();
}

void Outbox::pack_messages(Peer& peer, Writer& out) noexcept {
  const auto room = [&] { return peer.endpoints().max_message - out.size(); };
  while (Send* const send = peer.output.first_header()) {
    if (send->to_move == 0) {
      if (header_size(*send) > room()) {
        if (room() < kLargestWaste || send->flags != 0 || peer.endpoints().local) return;
        const std::size_t whole = packed_size(*send);
        send->flags = record::kFragmented;
        peer.output.on_fragmented(packed_size(*send) - whole);
      }
      const bool fragmented = send->flags == record::kFragmented;
      pack_header(*send, out);
      if (!fragmented) continue;
    }
    if (!pack_fragment(*send, out, room())) return;
  }
  while (Send* const send = peer.output.first_pipelined()) {
    if (!pack_fragment(*send, out, room())) return;
  }
}

void Outbox::pack_header(Send& send, Writer& out) noexcept {
  send.peer->output.on_header_bytes_packed(header_size(send));
  if (send.flags == record::kFragmented) {
    send.to_move = send.payload.size;  // The send stays first until its last fragment.
  } else {
    List<Request>::remove(send);
  }
  out.raw(header_of(send));
  if (OpenSends::is_answered(send)) out.raw(send.handle);
  if (is_whole(send)) {
    if (sends_.read_payload(send, out.take(send.payload.size)) != send.payload.size) [[unlikely]] {
      peers_.fatal(*send.peer, "a datatype gave fewer bytes than its size");
    }
    if (!OpenSends::is_answered(send)) on_packed(send);
    return;
  }
  out.raw(std::uint64_t{send.is_cancellation() ? std::uint64_t{send.serial} << 32 | send.peer_handle
                                               : send.payload.size});
  if ((send.flags & kReadable) != 0) out.raw(sends_.remote_buffer_of(send));
}

bool Outbox::pack_fragment(Send& send, Writer& out, std::size_t room) noexcept {
  if (room < sizeof(record::Control) + kSmallestFragment) return false;
  Writer header{out.take(sizeof(record::Control)).data()};
  // A packer is asked for more than a short receive takes, lest it stop before an element's end.
  const std::size_t left = send.to_move - send.moved;
  const std::size_t asked = std::min(
      {room - sizeof(record::Control), left + kSmallestFragment, send.payload.size - send.moved});
  const std::size_t size = std::min(left, sends_.read_payload(send, {out.position(), asked}));
  out.take(size);
  if (send.eager) send.peer->output.on_header_bytes_packed(size);
  header.raw(send.eager
                 ? record::Control{.kind = Kind::kEagerFragment, .size = size}
                 : record::Control{.kind = Kind::kData, .second = send.peer_handle, .size = size});
  if (size != left) return false;
  if (send.payload.packer != nullptr) send.payload.packer->finish();
  List<Request>::remove(send);
  on_packed(send);
  return true;
}

}  // namespace roceway::protocol
