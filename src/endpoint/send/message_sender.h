// Numbers a connection's messages, sends them on the primary lane or the UD stream, and keeps them
// until they are delivered.
#pragma once

#include <cstdint>

#include "endpoint/idle_state.h"
#include "endpoint/operation.h"
#include "endpoint/rc/lane.h"
#include "endpoint/send/send_log.h"
#include "endpoint/ud/stream_sender.h"

namespace roceway::endpoint {

// Two watermarks stand for the messages' completions. A message is *acknowledged* when the peer's
// device has it, which ends a flush. It is *delivered* when the peer has counted it, and is kept
// until then, since a NIC may fail with messages that its host has not seen.
//
// The messages of the layer above wait in the log. A message that stands for an operation has a
// buffer of its own, and takes its number when it starts.
class MessageSender {
 public:
  MessageSender(SendBuffers& buffers, MessageCounts& counts, StreamSender& stream) noexcept
      : counts_{counts}, stream_{stream}, buffers_{buffers} {}

  [[nodiscard]] BufferShare& buffers() noexcept { return buffers_; }
  [[nodiscard]] const BufferShare& buffers() const noexcept { return buffers_; }
  [[nodiscard]] const SendLog& log() const noexcept { return log_; }
  [[nodiscard]] StreamSender& stream() const noexcept { return stream_; }
  // Null while messages go on the UD stream.
  [[nodiscard]] Lane* primary() const noexcept { return primary_; }
  // Messages stay in order only because the primary lane changes when all are delivered.
  void set_primary(Lane* lane) noexcept {
    assert(all_delivered());
    primary_ = lane;
  }
  // Whether the primary lane sends from the program's memory.
  [[nodiscard]] bool gathers() const noexcept { return primary_ != nullptr && primary_->gathers; }

  [[nodiscard]] std::uint32_t next_number() const noexcept { return counts_.sent; }
  [[nodiscard]] std::uint32_t acknowledged() const noexcept { return acknowledged_; }
  [[nodiscard]] std::uint32_t delivered() const noexcept { return delivered_; }
  [[nodiscard]] bool all_delivered() const noexcept { return delivered_ == next_number(); }
  // Whether all messages before number `end` are acknowledged.
  [[nodiscard]] bool is_acknowledged(std::uint32_t end) const noexcept {
    return ahead_of(end, acknowledged_) >= 0;
  }
  // The number that must be acknowledged for all messages that have started from the log to be.
  [[nodiscard]] std::uint32_t flush_point() const noexcept {
    return log_.size() == log_.waiting() ? delivered_ : end_of_log_;
  }
  // Whether every message in the log has started and is acknowledged.
  [[nodiscard]] bool log_is_flushed() const noexcept {
    return log_.size() == 0 || (log_.waiting() == 0 && is_acknowledged(end_of_log_));
  }
  // Whether all messages that were submitted before `operation` have started.
  [[nodiscard]] bool has_reached(const Operation& operation) const noexcept {
    return ahead_of(operation.position, log_.position()) >= 0;
  }

  // Appends a message to the log, and returns the place of its payload, or null if there is no
  // buffer.
  [[nodiscard]] std::byte* add(std::uint8_t id, std::size_t size) noexcept {
    std::byte* const message = log_.append(kMessageHeaderSize + size);
    if (message == nullptr) [[unlikely]] {
      return nullptr;
    }
    MessageHeader::write_type(message, id, MessageHeader::kForListener);
    return message + kMessageHeaderSize;
  }
  // Appends a message whose payload has been written into `large`, and takes that buffer over.
  void add(std::uint8_t id, Buffer& large, std::size_t size) noexcept;

  // Starts the first message that waits in the log. Returns false if there is no room for it.
  [[nodiscard]] bool start_logged() noexcept;
  // Starts a message that is not in the log. With `tail`, the message's payload continues in the
  // memory of that operation.
  [[nodiscard]] bool start(MutableBytes message, const Registration& registration,
                           const Operation* tail = nullptr) noexcept;
  void request_ack() noexcept;

  // `lane` has fewer messages in flight than before. Returns whether that raises acknowledged().
  [[nodiscard]] bool on_acknowledged(const Lane& lane) noexcept;
  // The peer has had all messages before `count`. Returns whether the count is news.
  [[nodiscard]] bool on_delivered(std::uint32_t count) noexcept;
  // The primary lane is closed, so the undelivered messages are to start again. Returns how many of
  // those messages are in the log.
  [[nodiscard]] std::uint32_t rewind() noexcept;
  void clear() noexcept { log_.clear(); }

 private:
  MessageCounts& counts_;
  StreamSender& stream_;
  BufferShare buffers_;
  SendLog log_{buffers_};
  Lane* primary_ = nullptr;
  // delivered_ <= acknowledged_ <= next_number(), on the circle.
  std::uint32_t delivered_ = counts_.sent;
  std::uint32_t acknowledged_ = delivered_;
  // The number after that of the last message to start from the log.
  std::uint32_t end_of_log_ = 0;
};

}  // namespace roceway::endpoint
