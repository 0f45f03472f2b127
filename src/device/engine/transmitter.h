// Turns packets into as few sends as UDP_SEGMENT allows.
#pragma once

#include <array>

#include "base/counters.h"
#include "device/engine/socket.h"
#include "wire/crc32.h"
#include "wire/icrc.h"
#include "wire/packet.h"

namespace roceway::engine {

class Transmitter {
 public:
  Transmitter(Socket& socket, Counters& counters) noexcept : socket_{socket}, counters_{counters} {}

  // Everything added until the next flush() goes on `path`.
  void begin(const device::Path& path) noexcept {
    path_ = &path;
    flow_ = {{path.local, socket_.port()}, path.remote};
  }
  // Borrows a large payload until the next flush().
  void add(const wire::Packet& packet) noexcept;
  void flush() noexcept;
  // One packet alone.
  void send(const device::Path& path, const wire::Packet& packet) noexcept {
    begin(path);
    add(packet);
    flush();
  }
  // Whether all that was added has gone. A batch goes as soon as it is full.
  [[nodiscard]] bool empty() const noexcept { return packets_ == 0; }

 private:
  // Up to this size, copying a payload beside its headers costs less than another iovec.
  static constexpr std::size_t kMostCopied = 1024;

  void end_piece() noexcept;

  Socket& socket_;
  Counters& counters_;
  const bool copy_all_ = wire::copying_is_free();
  const device::Path* path_ = nullptr;
  wire::Flow flow_;
  // The batch: all of its packets but the last have one size.
  std::size_t packets_ = 0;
  std::size_t size_ = 0;
  std::size_t segment_size_ = 0;
  std::size_t piece_count_ = 0;
  std::array<iovec, 2 * Socket::kMaxSegments + 1> pieces_{};
  alignas(64) std::array<std::byte, Socket::kMaxSendSize> staging_{};
  Writer out_{staging_.data()};
  std::byte* piece_start_ = staging_.data();  // What is staged from here on is in no piece yet.
};

}  // namespace roceway::engine
