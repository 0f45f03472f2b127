#include "protocol/inbox.h"

#include <exception>

#include "protocol/rma/service.h"

namespace roceway::protocol {

using record::Kind;

void Inbox::on_message(Bytes message) noexcept {
  Reader in{message};
  const auto name = in.raw<Name>();
  const auto next_kind = [&in] { return static_cast<Kind>(in.rest().front()); };
  try {
    const bool hello = !in.rest().empty() && next_kind() == Kind::kHello;
    Peer* const peer = hello ? on_hello(in) : peers_.find(name);
    if (peer == nullptr) [[unlikely]] {
      return peers_.fatal("a message came from a process that has not said who it is");
    }
    while (!in.rest().empty()) {
      const Kind kind = next_kind();
      const bool understood = kind <= Kind::kAnnounce ? on_header(*peer, in)
                              : kind >= Kind::kStep && kind <= Kind::kSignal
                                  ? one_sided_.on_record(*peer, in)
                                  : on_control(*peer, in);
      if (!understood) {
        return peers_.fatal(*peer,
                            "a message from " + peer->card.host +
                                " makes no sense; likely a program overwrote memory of MPI's");
      }
    }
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
  Peer& peer = peers_.add(Card::decode(in.bytes(hello.size)), hello.first != 0);
  // Now, while it is sure to be there: shared memory cannot be attached once its owner has ended.
  static_cast<void>(peers_.connect(peer));
  return &peer;
}

bool Inbox::on_header(Peer& peer, Reader& in) {
  const auto header = in.raw<record::Header>();
  Message message;
  message.envelope = header.envelope;
  message.peer = &peer;
  message.eager = header.kind == Kind::kEager;
  message.flags = header.flags;
  if (!message.eager || (header.flags & record::kWantsDone) != 0) {
    message.handle = in.raw<std::uint32_t>();
  }
  const Bytes payload = in.bytes(message.eager ? header.eager_size : 0);
  message.size = message.eager ? payload.size() : in.raw<std::uint64_t>();
  if ((header.flags & (record::kReadNetwork | record::kReadLocal)) != 0) {
    message.source = in.raw<RemoteBuffer>();
  }
  if (!in.ok() || header.flags >= record::kExtendedContext || shape_of(header.envelope) != 0) {
    return false;
  }
  receiver_.on_message(message, payload);
  return true;
}

bool Inbox::on_control(Peer& peer, Reader& in) {
  const auto control = in.raw<record::Control>();
  const Bytes data = in.bytes(control.kind == Kind::kData ? control.size : 0);
  if (!in.ok()) return false;
  switch (control.kind) {
    case Kind::kDone:
      return sender_.on_done(peer, control);
    case Kind::kClear:
      return sender_.on_clear(peer, control);
    case Kind::kData:
      return receiver_.on_data(peer, control.second, data);
    case Kind::kCredit:
      peer.credit += control.size;
      return true;
    case Kind::kGoodbye:
      receiver_.on_goodbye(peer);
      return true;
    default:
      return false;
  }
}

}  // namespace roceway::protocol
