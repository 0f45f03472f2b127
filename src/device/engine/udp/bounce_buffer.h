// The memory into which the socket is read. A message of several packets stays there until it is
// whole, so that it can be copied straight to where its receiver wants it.
#pragma once

#include <cstddef>
#include <vector>

#include "base/bytes.h"
#include "base/containers/list.h"
#include "base/os/pages.h"
#include "device/engine/udp/socket.h"

namespace roceway::engine {

class BounceBuffer {
 public:
  // The payloads of the send that one queue pair is receiving. All have passed their ICRC.
  class Message : public Link<Message> {
   public:
    explicit Message(BounceBuffer& owner) noexcept : owner_{owner} {}

    // `place` is where the payload belongs in the message's receive buffer.
    void add(Bytes payload, std::byte* place) {
      if (pieces_.empty()) start_ = place;
      if (owner_.holds(payload)) [[likely]] {
        owner_.kept_ =
            static_cast<std::size_t>(payload.data() - owner_.memory_.get()) + payload.size();
        owner_.unfinished_.enlist(*this);
      } else {
        copy_bytes(place, payload);
        payload = {place, payload.size()};
      }
      pieces_.push_back(payload);
    }
    // Returns the pieces, which are valid until the next space(), or null if the message is in its
    // receive buffer. The message goes to that buffer unless it `may_stay`.
    [[nodiscard]] const std::vector<Bytes>* finish(bool may_stay) noexcept;
    void drop() noexcept {
      pieces_.clear();
      unlink();
    }

   private:
    friend class BounceBuffer;

    // Moves what has come into the receive buffer.
    void evict() noexcept;

    BounceBuffer& owner_;
    std::byte* start_ = nullptr;
    std::vector<Bytes> pieces_;
  };

  // Throws std::bad_alloc.
  BounceBuffer();

  // Room for the next arrival. The room is at the start of the buffer, which is in cache, unless a
  // message is unfinished.
  [[nodiscard]] MutableBytes space() noexcept {
    finished_.clear();
    return {memory_.get() + (unfinished_.empty() ? 0 : make_room()), Socket::kMaxArrival};
  }

 private:
  // Enough for the largest message however it is cut, with some other traffic in between.
  static constexpr std::size_t kSize = 3 * Socket::kMaxArrival;

  [[nodiscard]] bool holds(Bytes bytes) const noexcept {
    return address_of(bytes.data()) - address_of(memory_.get()) < kSize;
  }
  // Makes room for an arrival beside the unfinished messages, and returns its offset.
  [[nodiscard]] std::size_t make_room() noexcept;

  Pages memory_;
  std::size_t kept_ = 0;  // No piece of an unfinished message lies beyond this.
  List<Message> unfinished_;
  std::vector<Bytes> finished_;  // The pieces of one message that the last arrival has ended.
};

}  // namespace roceway::engine
