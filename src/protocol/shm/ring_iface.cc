#include "protocol/shm/ring_iface.h"

#include <span>

namespace roceway::protocol {
namespace {

// A poll takes at most this many from one ring, so that a busy sender does not delay the others.
constexpr unsigned kMostMessagesPerRing = 16;

MessageRing& message_ring_in(const Segment& segment) noexcept {
  return *reinterpret_cast<MessageRing*>(segment.memory().data());
}

}  // namespace

class RingIface::Endpoint : public uct_ep_t {
 public:
  Endpoint(RingIface& owner, const LocalAddress& peer) noexcept
      : uct_ep_t{&owner}, socket_{owner.socket_}, peer_{peer} {}

  [[nodiscard]] bool open() noexcept {
    // Nobody looks the file up by its token.
    const bool sent = segment_.allocate(sizeof(MessageRing), 1) && segment_.file() &&
                      socket_.post(peer_, {LocalSocket::Kind::kRing}, segment_.file().get());
    segment_.withdraw_name();
    return sent;
  }

  static ucs_status_t send_pieces(uct_ep_h handle, std::uint8_t /*id*/, const uct_iov_t* pieces,
                                  std::size_t count) noexcept {
    auto& self = *static_cast<Endpoint*>(handle);
    std::size_t size = 0;
    for (const uct_iov_t& piece : std::span{pieces, count}) size += piece.length;
    std::byte* const start = self.ring().reserve(size);
    if (start == nullptr) return UCS_ERR_NO_RESOURCE;
    Writer out{start};
    for (const uct_iov_t& piece : std::span{pieces, count}) {
      out.bytes({static_cast<const std::byte*>(piece.buffer), piece.length});
    }
    self.commit(size);
    return UCS_OK;
  }

  static ssize_t send_packed(uct_ep_h handle, std::uint8_t /*id*/, uct_pack_callback_t pack,
                             void* argument, unsigned /*flags*/) noexcept {
    auto& self = *static_cast<Endpoint*>(handle);
    std::byte* const start = self.ring().reserve(MessageRing::kLargestMessage);
    if (start == nullptr) return UCS_ERR_NO_RESOURCE;
    const std::size_t size = pack(start, argument);
    self.commit(size);
    return static_cast<ssize_t>(size);
  }

  // What is in the ring outlives this process, once the ring's file is on its way.
  static ucs_status_t flush(uct_ep_h handle, unsigned /*flags*/,
                            uct_completion_t* /*completion*/) noexcept {
    const auto& self = *static_cast<Endpoint*>(handle);
    return self.socket_.has_unsent(self.peer_) ? UCS_ERR_NO_RESOURCE : UCS_OK;
  }

  static void destroy(uct_ep_h handle) noexcept {
    const std::unique_ptr<Endpoint> self{static_cast<Endpoint*>(handle)};
    self->ring().close();
  }

 private:
  [[nodiscard]] MessageRing& ring() const noexcept { return message_ring_in(segment_); }
  void commit(std::size_t size) noexcept {
    if (ring().commit(size)) [[unlikely]] {
      socket_.post(peer_, {LocalSocket::Kind::kWake});
    }
  }

  LocalSocket& socket_;
  LocalAddress peer_;
  Segment segment_;
};

RingIface::RingIface(LocalSocket& socket, const IfaceHandlers& handlers) noexcept
    : uct_iface_t{}, socket_{socket}, handlers_{handlers} {
  ops.ep_am_short_iov = Endpoint::send_pieces;
  ops.ep_am_bcopy = Endpoint::send_packed;
  ops.ep_flush = Endpoint::flush;
  ops.ep_destroy = Endpoint::destroy;
}

OwnedEndpoint RingIface::connect(const LocalAddress& peer) {
  auto endpoint = std::make_unique<Endpoint>(*this, peer);
  return OwnedEndpoint{endpoint->open() ? endpoint.release() : nullptr};
}

bool RingIface::on_ring(const Descriptor& file) {
  auto segment = std::make_unique<Segment>();
  if (!segment->attach(file, sizeof(MessageRing))) return false;
  incoming_.push_back(std::move(segment));
  return true;
}

unsigned RingIface::read_all() noexcept {
  const auto take = [this](MutableBytes message) {
    handlers_.on_message(handlers_.argument, message.data(), message.size(), 0);
  };
  const bool was_armed = std::exchange(armed_, false);
  unsigned events = 0;
  for (const auto& segment : incoming_) {
    MessageRing& ring = message_ring_in(*segment);
    if (was_armed) ring.disarm();
    for (unsigned left = kMostMessagesPerRing; left != 0 && ring.read(take); --left) ++events;
  }
  return events;
}

bool RingIface::arm() noexcept {
  armed_ = true;
  for (const auto& segment : incoming_) {
    if (!message_ring_in(*segment).arm()) return false;
  }
  return true;
}

void RingIface::drop_finished() noexcept {
  std::erase_if(incoming_,
                [](const auto& segment) { return message_ring_in(*segment).finished(); });
}

}  // namespace roceway::protocol
