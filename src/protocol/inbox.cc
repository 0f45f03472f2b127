#include "protocol/inbox.h"

#include <algorithm>
#include <exception>

#include "protocol/rma/service.h"

namespace roceway::protocol {

namespace {

using record::Kind;

// This much of a scattered record is gathered, which is more than any header. A longer payload is
// left in its packets.
constexpr std::size_t kGathered = 1024;

// A peer of this host that has sent this many active messages is offered a mailbox.
constexpr std::uint16_t kMessagesBeforeMailbox = 16;

bool is_one_sided(Kind kind) noexcept {
  return kind >= Kind::kRmaFragment && kind <= Kind::kRmaControl;
}

// Makes the next record of a scattered message readable.
void gather_record(Scattered& pieces, Bytes rest) noexcept {
  pieces.gather(rest.first(std::min(rest.size(), kGathered)));
  const auto kind = static_cast<Kind>(rest.front());
  if (kind == Kind::kHello || is_one_sided(kind)) pieces.gather(rest);
}

// Returns whether `store` has accepted every piece of `data`.
template <typename Store>
bool store_pieces(Bytes data, Scattered* pieces, Store store) {
  if (pieces == nullptr) return store(data);
  bool accepted = true;
  pieces->take(data, [&](Bytes piece) { accepted = accepted && store(piece); });
  return accepted;
}

}  // namespace

void Inbox::on_message(Bytes message) noexcept { take_apart(message, nullptr); }

void Inbox::on_scattered(Bytes message, Scattered& pieces) noexcept {
  pieces.gather(message.first(sizeof(Name)));
  gather_record(pieces, message.subspan(sizeof(Name)));
  take_apart(message, &pieces);
}

[[gnu::always_inline]] inline void Inbox::take_apart(Bytes message, Scattered* pieces) noexcept {
  Reader in{message};
  const auto name = in.raw<Name>();
  const auto next_kind = [&in] { return static_cast<Kind>(in.rest().front()); };
  try {
    const bool hello = !in.rest().empty() && next_kind() == Kind::kHello;
    Peer* const peer = hello ? on_hello(in) : peers_.find(name);
    if (peer == nullptr) [[unlikely]] {
      peers_.fatal("a message came from a process that has not said who it is");
      return;
    }
    count_message(*peer);
    while (!in.rest().empty()) {
      if (pieces != nullptr) gather_record(*pieces, in.rest());
      const Kind kind = next_kind();
      const bool understood = kind <= Kind::kCancel ? on_header(*peer, in, pieces)
                              : is_one_sided(kind)  ? one_sided_.on_record(*peer, in)
                                                    : on_control(*peer, in, pieces);
      if (!understood) {
        on_malformed(*peer);
        return;
      }
    }
  } catch (const std::exception&) {
    on_exception();
  }
}

inline void Inbox::count_message(Peer& peer) {
  if (peer.mailbox_in.is_assigned()) collect_slots(peer);
  if (peer.arrivals.on_message() == kMessagesBeforeMailbox && peer.endpoints().local &&
      !peer.mailbox_in.is_assigned()) [[unlikely]] {
    if (const auto offer = mailboxes_.offer(peer, random_)) {
      outbox_.add_control(peer, *offer);
    }
  }
}

unsigned Inbox::collect_slots(Peer& peer) noexcept {
  const auto take = [&](const Mailboxes::Slot& slot) {
    const std::size_t size = slot.size;
    Message message{
        .envelope = slot.envelope, .peer = &peer, .size = size, .eager = 1, .source = {}};
    if (size > slot.payload.size() || shape_of(message.envelope) != 0) {
      on_malformed(peer);
      return;
    }
    receiver_.on_message(message, Bytes{slot.payload}.first(size));
  };
  try {
    return mailboxes_.collect(peer, take);
  } catch (const std::exception&) {
    on_exception();
    return 0;
  }
}

void Inbox::on_malformed(const Peer& peer) {
  peers_.fatal(peer, "a message from " + peer.id.host +
                         " makes no sense; likely a program overwrote memory of MPI's");
}

void Inbox::on_exception() noexcept {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    peers_.fatal(
        "out of memory for messages that wait for a receive; let the senders run less "
        "far ahead");
  } catch (const std::exception& error) {
    peers_.fatal(error.what());
  }
}

Peer* Inbox::on_hello(Reader& in) {
  const auto hello = in.raw<record::Control>();
  Peer& peer = peers_.add(WorkerAddress::decode(in.bytes(hello.size)), hello.first != 0);
  // The peer is connected while it is sure to be there: shared memory cannot be attached once its
  // owner has ended.
  static_cast<void>(peers_.connect(peer));
  return &peer;
}

[[gnu::always_inline]] inline bool Inbox::on_header(Peer& peer, Reader& in, Scattered* pieces) {
  const auto header = in.raw<record::Header>();
  Message message;
  message.envelope = header.envelope;
  message.peer = &peer;
  message.eager = header.kind == Kind::kEager;
  message.flags = header.flags;
  if (message.is_answered()) message.handle = in.raw<std::uint32_t>();
  const bool whole = message.eager && header.flags != record::kFragmented;
  const Bytes payload = in.bytes(whole ? header.eager_size : 0);
  const std::uint64_t size = whole ? payload.size() : in.raw<std::uint64_t>();
  message.size = size;
  if ((header.flags & (record::kReadNetwork | record::kReadLocal)) != 0) {
    message.source = in.raw<RemoteBuffer>();
  }
  if (!in.ok() || shape_of(header.envelope) != 0 || peer.receiving.reassembly() != nullptr)
    return false;
  if (header.flags >= record::kExtendedContext) [[unlikely]] {
    return message.eager && !whole && receiver_.on_first_fragment(message);
  }
  if (pieces != nullptr && payload.size() > kGathered / 2) {
    return receiver_.on_first_fragment(message) && store_pieces(payload, pieces, [&](Bytes piece) {
             return receiver_.on_fragment(peer, piece);
           });
  }
  if (header.kind == Kind::kCancel) [[unlikely]] {
    receiver_.on_cancel(message, static_cast<std::uint32_t>(size),
                        static_cast<std::uint32_t>(size >> 32));
  } else {
    receiver_.on_message(message, payload);
  }
  return true;
}

bool Inbox::on_control(Peer& peer, Reader& in, Scattered* pieces) {
  const auto control = in.raw<record::Control>();
  const bool has_data = control.kind == Kind::kData || control.kind == Kind::kEagerFragment ||
                        control.kind == Kind::kMonitor;
  const Bytes data = in.bytes(has_data ? control.size : 0);
  if (!in.ok()) return false;
  switch (control.kind) {
    case Kind::kFin:
      return sender_.on_fin(peer, control);
    case Kind::kCancelled:
      return sender_.on_cancelled(peer, control);
    case Kind::kCts:
      return sender_.on_cts(peer, control);
    case Kind::kData:
      return store_pieces(data, pieces, [&](Bytes piece) {
        return receiver_.on_data(peer, control.second, piece);
      });
    case Kind::kEagerFragment:
      return store_pieces(data, pieces,
                          [&](Bytes piece) { return receiver_.on_fragment(peer, piece); });
    case Kind::kMailbox:
      return mailboxes_.on_offer(peer, control);
    case Kind::kCredit:
      return sender_.on_credit(peer, control);
    case Kind::kRequestCredit:
      credit_manager_.on_request(peer, control.size);
      return true;
    case Kind::kRecallCredit:
      sender_.on_recall(peer, control.size);
      return true;
    case Kind::kReturnCredit:
      return credit_manager_.on_returned(peer, control.size);
    case Kind::kMonitor:
      return monitor_messages_.on_piece(peer, control, data);
    case Kind::kGoodbye:
      peers_.on_goodbye(peer);
      receiver_.on_goodbye(peer);
      sender_.on_goodbye(peer);
      return true;
    default:
      return false;
  }
}

}  // namespace roceway::protocol
