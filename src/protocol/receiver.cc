#include "protocol/receiver.h"

#include <algorithm>
#include <cassert>

namespace roceway::protocol {

using record::Kind;

MessageId Receiver::match_or_post(Receive& receive) {
  const MessageId id = unexpected_.find(receive.envelope);
  if (id != MessageId::kNone) {
    unexpected_.claim(id);
    return id;
  }
  posted_.add(receive);
  if (receive.peer != nullptr) peers_.await_receive(*receive.peer);
  return id;
}

bool Receiver::cancel(Receive& receive) noexcept {
  if (!receive.is_posted()) return false;
  posted_.remove(receive);
  if (receive.peer != nullptr) receive.peer->liveness.remove_receive();
  return true;
}

inline void Receiver::number(Message& message) noexcept {
  const std::uint32_t serial = message.peer->receiving.take_serial();
  if (!message.is_answered()) message.handle = serial;
}

void Receiver::on_message(Message& message, Bytes payload) {
  number(message);
  if ((message.flags & record::kStarved) != 0) [[unlikely]] {
    credit_manager_.on_starved(*message.peer, eager_cost(message.size));
  }
  Receive* const receive = match(message);
  if (receive == nullptr) {
    keep(message, payload);
  } else if (!message.eager) {
    start_rendezvous(*receive, message);
  } else {
    store(*receive, payload);
    finish_eager(*receive, message);
  }
}

inline Receive* Receiver::match(const Message& message) noexcept {
  Receive* const receive = posted_.find(message.envelope);
  if (receive == nullptr || !cancel(*receive)) return nullptr;
  bind(*receive, message);
  return receive;
}

bool Receiver::on_first_fragment(Message& message) {
  if (message.size <= Message::kInlineSize || message.size > record::kLargestFragmented) {
    return false;
  }
  number(message);
  Peer& peer = *message.peer;
  Reassembly& reassembly = *reassemblies_.make(message, std::size_t{message.size}, match(message));
  peer.receiving.start_reassembly(reassembly);
  if (reassembly.receive != nullptr) {
    peers_.await_receive(peer);
  } else {
    reassembly.message.chain = buffers_.reserve(message.size);
    reassembly.filler = {reassembly.message.chain.first};
  }
  return true;
}

bool Receiver::on_fragment(Peer& peer, Bytes data) {
  Reassembly* const reassembly = peer.receiving.reassembly();
  if (reassembly == nullptr || data.size() > reassembly->missing) return false;
  Receive* receive = reassembly->receive;
  if (receive != nullptr) {
    store(*receive, data);
  } else {
    reassembly->filler.add(data);
  }
  reassembly->missing -= data.size();
  if (reassembly->missing != 0) return true;

  Message& message = reassembly->message;
  if (receive != nullptr) {
    peer.liveness.remove_receive();
  } else if (receive = match(message); receive != nullptr) {
    store_kept(*receive, message);
  }
  if (receive != nullptr) {
    finish_eager(*receive, message);
  } else {
    add_unexpected(message);
  }
  reassemblies_.destroy(peer.receiving.end_reassembly());
  return true;
}

void Receiver::keep(Message& message, Bytes payload) {
  if (payload.size() > Message::kInlineSize) {
    message.chain = buffers_.store(payload);
  } else if (message.eager) {
    message.bytes = {};
    copy_bytes(message.bytes.data(), payload);
  } else if ((message.flags & record::kStarved) != 0) {
    message.starved = {nullptr, message.peer->receiving.next_serial() - 1};
    if (message.may_be_fetched()) {
      read_ahead_.add(add_unexpected(message));
      return;
    }
  }
  add_unexpected(message);
}

MessageId Receiver::add_unexpected(const Message& message) {
  const MessageId id = unexpected_.add(message);
  ++counters_.unexpected_messages;
  message.peer->receiving.add_unexpected();
  return id;
}

void Receiver::store_kept(Receive& receive, Message& message) noexcept {
  if (message.size <= Message::kInlineSize) {
    store(receive, Bytes{message.bytes}.first(message.size));
  } else {
    buffers_.consume(message.chain, [&](Bytes piece) { store(receive, piece); });
  }
}

void Receiver::receive(Receive& receive, MessageId claimed) {
  // A FIN that only frees a copy at the sender can wait for other output.
  const Message& message = unexpected_[claimed];
  const bool fin_can_wait = message.eager && (message.flags & record::kStarved) != 0;
  const bool reads_ahead = message.may_be_fetched();
  bind_claimed(receive, claimed);
  if (reads_ahead) {
    outbox_.flush_all();
  } else if (!fin_can_wait && receive.peer->output.has_controls()) {
    outbox_.flush(*receive.peer);
  }
  reads_.run();
}

void Receiver::bind_claimed(Receive& receive, MessageId claimed) {
  Message& message = unexpected_[claimed];
  Peer& peer = *message.peer;
  bind(receive, message);
  if (message.eager) {
    store_kept(receive, message);
    finish_eager(receive, message);
  } else if (message.may_be_fetched()) {
    take_starved(receive, message);
  } else {
    start_rendezvous(receive, message);
  }
  unexpected_.release(claimed);
  counters_.unexpected_messages -= 1;
  peer.receiving.remove_unexpected();
  if (!peer.receiving.has_unexpected() && peer.liveness.said_goodbye()) credit_manager_.close(peer);
}

void Receiver::drop(MessageId id) {
  unexpected_.claim(id);
  Receive nowhere;  // A receive with no room finishes at once.
  bind_claimed(nowhere, id);
}

void Receiver::drop_context(std::uint32_t context) {
  for (MessageId id{}; (id = unexpected_.find({context, kAny, kAny})) != MessageId::kNone;) {
    drop(id);
  }
  outbox_.flush_all();
}

void Receiver::on_cancel(const Message& request, std::uint32_t handle, std::uint32_t serial) {
  Peer& peer = *request.peer;
  const bool by_handle = (request.flags & record::kWantsFin) != 0;
  const auto is_meant = [&](const Message& message) {
    if (message.peer != &peer) return false;
    // The send of a message that was read ahead may have ended, and its handle be reused.
    if (message.fetch() != nullptr) return message.starved.serial == serial;
    return message.is_answered() == by_handle && message.handle == (by_handle ? handle : serial);
  };
  auto verdict = record::Verdict::kMatched;
  if (const MessageId waiting = unexpected_.find_if(request.envelope, false, is_meant);
      waiting != MessageId::kNone) {
    drop(waiting);
    verdict = record::Verdict::kDropped;
  } else if (const MessageId claimed = unexpected_.find_if(request.envelope, true, is_meant);
             claimed != MessageId::kNone && by_handle && unexpected_[claimed].fetch() == nullptr) {
    Message& message = unexpected_[claimed];
    message.flags &= record::kStarved;  // The send now wants no FIN, and may not be read.
    if (message.eager) {
      outbox_.add_control(peer, {.kind = Kind::kFin, .first = message.handle});
    } else {
      verdict = record::Verdict::kClaimed;
    }
  }
  outbox_.add_control(peer, {.kind = Kind::kCancelled,
                             .index = static_cast<std::uint16_t>(verdict),
                             .first = request.handle});
}

void Receiver::bind(Receive& receive, const Message& message) noexcept {
  receive.envelope = message.envelope;
  receive.peer = message.peer;
  receive.peer_handle = message.handle;
  receive.message_size = message.size;
  receive.to_move = std::min<std::size_t>(message.size, receive.payload.size);
  receive.moved = 0;
}

void Receiver::store(Receive& receive, Bytes data) noexcept {
  data = data.first(std::min(data.size(), receive.to_move - receive.moved));
  if (data.empty()) return;
  if (Packer* const packer = receive.payload.packer) {
    packer->unpack(data);
    if (receive.moved + data.size() == receive.to_move) packer->finish();
  } else {
    copy_bytes(receive.payload.data + receive.moved, data);
  }
  receive.moved += data.size();
}

void Receiver::finish_eager(Receive& receive, const Message& message) {
  Peer& peer = *message.peer;
  if ((message.flags & record::kStarved) == 0) {
    credit_manager_.on_freed(peer, eager_cost(message.size));
  }
  if ((message.flags & record::kWantsFin) != 0) {
    outbox_.add_control(peer, {.kind = Kind::kFin, .first = message.handle});
  }
  completions_.finish(receive);
}

void Receiver::start_rendezvous(Receive& receive, const Message& message) {
  peers_.await_receive(*receive.peer);
  if (receive.to_move == 0) {
    finish_rendezvous(receive, true);
  } else if (ReadScheduler::can_read(receive, static_cast<std::uint8_t>(message.flags))) {
    receive.source = message.source;
    reads_.add(receive);
  } else {
    pipeline_.add(receive);
  }
}

void Receiver::take_starved(Receive& receive, Message& message) {
  Fetch* const fetch = message.starved.fetch;
  message.flags = 0;  // The message is not to be read ahead any more.
  if (fetch == nullptr) {
    start_rendezvous(receive, message);
  } else {
    fetch->taken = true;
    if (receive.to_move != 0) {
      fetch->taker = &receive;
    } else {
      completions_.finish(receive);
    }
    if (fetch->moved == fetch->to_move) finish_fetch(*fetch);
  }
  read_ahead_.run();
}

void Receiver::finish_fetch(Fetch& fetch) {
  assert(fetch.taken && fetch.moved == fetch.to_move);
  Receive* const receive = fetch.taker;
  buffers_.consume(fetch.chain, [&](Bytes piece) {
    if (receive != nullptr) store(*receive, piece);
  });
  if (receive != nullptr) completions_.finish(*receive);
  read_ahead_.release(fetch);
}

bool Receiver::on_data(Peer& peer, std::uint32_t handle, Bytes data) {
  Receive* const receive = pipeline_.find(peer, handle, data.size());
  if (receive == nullptr) return false;
  store(*receive, data);
  if (receive->moved != receive->to_move) return true;
  pipeline_.remove(*receive);
  if (receive->kind != RequestKind::kFetch) {
    finish_rendezvous(*receive, false);
    return true;
  }
  peer.liveness.remove_receive();
  if (auto& fetch = static_cast<Fetch&>(*receive); fetch.taken) finish_fetch(fetch);
  read_ahead_.run();
  return true;
}

void Receiver::finish_rendezvous(Receive& receive, bool send_fin) {
  if (send_fin) {
    outbox_.add_control(
        *receive.peer, {.kind = Kind::kFin, .first = receive.peer_handle, .size = receive.to_move});
  }
  receive.peer->liveness.remove_receive();
  completions_.finish(receive);
}

void Receiver::on_goodbye(Peer& peer) noexcept {
  if (!peer.receiving.has_unexpected()) credit_manager_.close(peer);
}

unsigned Receiver::progress() {
  unsigned events = reads_.run();
  for (; Receive* const receive = reads_.poll_ended(); ++events) {
    if (receive->stage == Receive::Stage::kReadFailed) {
      pipeline_.add(*receive);
    } else {
      finish_rendezvous(*receive, true);
    }
  }
  return events;
}

void Receiver::sweep() {
  pipeline_.sweep();
  reads_.sweep();
  reads_.run();
}

}  // namespace roceway::protocol
