#include "protocol/open_sends.h"

#include <cassert>
#include <utility>

#include "uct/component.h"

namespace roceway::protocol {
namespace {

// Once copies take this much, a send that has no credit waits for its receive. Half is kept for
// blocking sends, as those are the ones that would deadlock.
constexpr std::size_t kMostCopied = std::size_t{32} << 20;
// Sends that wait must leave keys for the messages that are being received, and for buffers.
constexpr std::size_t kMostRegistered = 16'384;

// A smaller message is copied in less time than its receiver takes to say that it has come.
constexpr std::size_t kSmallestZeroCopy = std::size_t{16} << 10;

}  // namespace

Send* OpenSends::make_copy(Send& send) {
  if (copied_bytes_ + copy_cost(send) > (send.blocking ? kMostCopied : kMostCopied / 2)) {
    return nullptr;
  }
  return &copy_of(send);
}

void OpenSends::detach(Send& send) {
  assert(handles_.find(send.handle) == &send);
  deregister(send);
  Send& copy = copy_of(send);
  copy.handle = send.handle;
  handles_.replace(send.handle, copy);
}

Send& OpenSends::copy_of(Send& send) {
  assert(!send.is_copy());
  copied_bytes_ += copy_cost(send);
  Bytes payload{send.payload.data, send.payload.packer != nullptr ? 0 : send.payload.size};
  if (send.payload.packer != nullptr) {
    packed_.resize(send.payload.size);
    payload = Bytes{packed_}.first(read_payload(send, packed_));
  }
  Send& copy = *copies_.make();
  copy.role = Send::Role::kCopy;
  copy.envelope = send.envelope;
  copy.peer = send.peer;
  copy.payload.size = payload.size();
  copy.eager = send.eager;
  copy.flags = send.flags;
  copy.serial = send.serial;
  copy.copy = Chain::store(blocks_, payload);
  completions_.finish(send);
  return copy;
}

void OpenSends::open(Send& send, bool offer_read) {
  if (!is_answered(send)) return;
  Peer& peer = *send.peer;
  send.handle = handles_.add(send);
  peers_.await_send(peer);
  if (!offer_read || !send.payload.is_in_reach(peer.endpoints().local)) return;
  if (peer.endpoints().local) {
    if (peer.endpoints().single_copy) send.flags |= record::kReadLocal;
  } else if (registered_ < kMostRegistered &&
             registrar_.register_payload(send, send.payload.size, UCT_MD_MEM_ACCESS_REMOTE_GET)) {
    ++registered_;
    send.flags |= record::kReadNetwork;
  }
}

void OpenSends::pin(Send& send) {
  const Payload& payload = send.payload;
  const Endpoints& endpoints = send.peer->endpoints();
  if (payload.size < kSmallestZeroCopy || payload.packer != nullptr || endpoints.local ||
      registered_ >= kMostRegistered || !uct::sends_in_place(endpoints.messages.get())) {
    return;
  }
  // Registering a buffer costs far more than copying it, so the registration must be reused.
  if (registrar_.stays_registered(payload, std::exchange(send.recurring, false)) &&
      registrar_.register_payload(send, payload.size, UCT_MD_MEM_ACCESS_REMOTE_GET)) {
    ++registered_;
    ++counters_.sends_zero_copy;
  }
}

const Send* OpenSends::find_by_serial(const Peer& peer, std::uint32_t serial) const noexcept {
  const Send* found = nullptr;
  handles_.visit_while([&](const Send& send) {
    if (send.peer == &peer && send.serial == serial && !send.is_cancellation()) found = &send;
    return found == nullptr;
  });
  return found;
}

std::size_t OpenSends::read_payload(Send& send, MutableBytes out) noexcept {
  std::size_t count = out.size();
  if (send.is_copy()) {
    Writer writer{out.data()};
    send.copy.read(blocks_, count, [&writer](Bytes piece) { writer.bytes(piece); });
  } else if (send.payload.packer != nullptr) {
    count = send.payload.packer->pack(out);
  } else {
    copy_bytes(out.data(), {send.payload.data + send.moved, count});
  }
  send.moved += count;
  return count;
}

void OpenSends::deregister(Send& send) noexcept {
  if (send.registration == nullptr) return;
  registrar_.deregister_payload(send);
  --registered_;
}

void OpenSends::close(Send& send) noexcept {
  if (is_answered(send)) {
    handles_.remove(send.handle);
    send.peer->liveness.remove_send();
  }
  deregister(send);
  if (send.is_copy()) {
    copied_bytes_ -= copy_cost(send);
    send.copy.clear(blocks_);
    copies_.destroy(&send);
  } else {
    completions_.finish(send);
  }
}

}  // namespace roceway::protocol
