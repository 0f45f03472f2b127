// The messages that one peer is not known to have received, end to end in a chain of buffers.
#pragma once

#include <cassert>
#include <cstdint>

#include "endpoint/memory/send_buffers.h"
#include "endpoint/ud/datagram.h"

namespace roceway::endpoint {

// A message is written once, and is sent from here over UD or RC, and again after a failover. An
// empty log holds no buffer.
class SendLog {
  // A prefix lies before each message.
  struct Prefix {
    std::uint32_t size = 0;
    std::uint32_t number = 0;  // Valid once the message has started.
  };

 public:
  static constexpr std::size_t kOverhead = sizeof(Prefix);

  explicit SendLog(BufferShare& share) noexcept : share_{share} {}
  SendLog(const SendLog&) = delete;
  SendLog& operator=(const SendLog&) = delete;
  ~SendLog() { clear(); }

  [[nodiscard]] std::uint32_t size() const noexcept { return appended_ - released_; }
  [[nodiscard]] std::uint32_t waiting() const noexcept { return appended_ - started_; }
  // Places in the log, which count its messages: the end, and the next to start.
  [[nodiscard]] std::uint32_t end() const noexcept { return appended_; }
  [[nodiscard]] std::uint32_t position() const noexcept { return started_; }

  // Adds a message of `size` bytes, which the caller then writes. Null if no buffer is to be had.
  [[nodiscard]] std::byte* append(std::size_t size) noexcept {
    const std::size_t needed = footprint(size);
    if (last_ == nullptr || last_->memory.size() - last_->used < needed) {
      // A message that follows others is likely to be followed, so it gets a larger buffer.
      Buffer* const buffer =
          share_.take(last_ == nullptr ? needed : std::max(needed, SendBuffers::kMostPacked));
      if (buffer == nullptr) [[unlikely]] {
        return nullptr;
      }
      chain(*buffer);
    }
    return add_to_last(size);
  }
  // Adds a message that lies in a large buffer already, kOverhead bytes from its start.
  std::byte* append(Buffer& large, std::size_t size) noexcept {
    share_.adopt_large();
    chain(large);
    return add_to_last(size);
  }

  // The first message that waits, of which there must be one, and its buffer's registration.
  [[nodiscard]] MutableBytes next() const noexcept {
    assert(waiting() != 0);
    return {next_.place() + kOverhead, next_.prefix().size};
  }
  [[nodiscard]] const Registration& registration() const noexcept {
    return *next_.buffer->registration;
  }
  void on_started(std::uint32_t number) noexcept {
    next_.prefix().number = number;
    if (++started_ != appended_) next_.advance();
  }
  // All messages that have started are to start again.
  void rewind() noexcept {
    next_ = oldest_;
    started_ = released_;
  }
  // Forgets the messages that have started with a number before `delivered`.
  void release(std::uint32_t delivered) noexcept {
    while (released_ != started_ && ahead_of(oldest_.prefix().number, delivered) > 0) {
      Buffer& buffer = *oldest_.buffer;
      if (++released_ == appended_) {
        last_ = nullptr;
        return share_.give_back(buffer);
      }
      oldest_.advance();
      if (oldest_.buffer != &buffer) share_.give_back(buffer);
    }
  }
  void clear() noexcept {
    for (Buffer* buffer = last_ != nullptr ? oldest_.buffer : nullptr; buffer != nullptr;) {
      share_.give_back(*std::exchange(buffer, buffer->next));
    }
    last_ = nullptr;
    released_ = started_ = appended_;
  }

 private:
  struct Cursor {
    Buffer* buffer = nullptr;
    std::uint32_t offset = 0;

    [[nodiscard]] std::byte* place() const noexcept { return buffer->memory.data() + offset; }
    [[nodiscard]] Prefix& prefix() const noexcept { return *reinterpret_cast<Prefix*>(place()); }
    // The log must have a message after the one at the cursor.
    void advance() noexcept {
      offset += footprint(prefix().size);
      if (offset == buffer->used) *this = {buffer->next};
    }
  };

  [[nodiscard]] static constexpr std::uint32_t footprint(std::size_t size) noexcept {
    return static_cast<std::uint32_t>(kOverhead + (size + 7) / 8 * 8);
  }
  void chain(Buffer& buffer) noexcept {
    buffer.next = nullptr;
    buffer.used = 0;
    if (last_ == nullptr) {
      oldest_ = {&buffer};
    } else {
      last_->next = &buffer;
    }
    last_ = &buffer;
  }
  std::byte* add_to_last(std::size_t size) noexcept {
    const Cursor added{last_, last_->used};
    last_->used += footprint(size);
    assert(last_->used <= last_->memory.size());
    new (added.place()) Prefix{static_cast<std::uint32_t>(size)};
    if (appended_++ == started_) next_ = added;
    return added.place() + kOverhead;
  }

  BufferShare& share_;
  Cursor oldest_;           // Valid while the log has a message.
  Cursor next_;             // Valid while a message waits.
  Buffer* last_ = nullptr;  // Null while the log is empty.
  // released_ <= started_ <= appended_, on the circle.
  std::uint32_t released_ = 0;
  std::uint32_t started_ = 0;
  std::uint32_t appended_ = 0;
};

}  // namespace roceway::endpoint
