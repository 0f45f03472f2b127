// Turns packets into as few sends as UDP_SEGMENT allows.
#pragma once

#include <array>

#include "base/counters/counters.h"
#include "base/os/streaming_copy.h"
#include "device/engine/udp/loans.h"
#include "device/engine/udp/socket.h"
#include "wire/icrc.h"
#include "wire/packet.h"

namespace roceway::engine {

class Transmitter {
 public:
  Transmitter(Socket& socket, SlotPool& slots, Counters& counters) noexcept
      : socket_{socket}, slots_{slots}, counters_{counters} {}

  // Everything added until the next flush() goes on `path`, whose flow is that of `icrc`. Answers
  // come to `queue`.
  void begin(const device::Path& path, wire::Icrc& icrc, std::size_t queue) noexcept {
    path_ = &path;
    icrc_ = &icrc;
    queue_ = queue;
  }
  // Adds a packet to the batch. The payload is copied, since an MPI window's memory may change
  // between its ICRC and its sending. With `loans`, the batch may be lent, and `end` is the
  // packet's end in their stream.
  void add(const wire::Packet& packet, Loans* loans = nullptr, std::uint64_t end = 0) noexcept;
  // A receiver ignores a datagram's PSN, so the PSN is set to the datagram's IP ID, which no socket
  // shows. Its ICRC can then be checked in all of its bits.
  void add_datagram(wire::Packet packet) noexcept;
  // As add() for a run: `packet` stands for consecutive ones that differ only in their PSN and
  // their `mtu` bytes of its payload. Only the last asks for an acknowledgement. The call changes
  // `packet`.
  void add_run(wire::Packet& packet, std::uint32_t mtu, Loans* loans, std::uint64_t end) noexcept;
  // How long a run may be, so that it ends with the batch at the latest.
  [[nodiscard]] std::uint32_t longest_run() const noexcept {
    return packets_ == 0 ? 1 : static_cast<std::uint32_t>(most_packets_ - packets_);
  }
  void flush() noexcept;
  // Sends one packet alone. The batch must be empty.
  void send(const wire::Packet& packet) noexcept {
    add(packet);
    flush();
  }
  // Whether all that was added has gone. A batch goes as soon as it is full.
  [[nodiscard]] bool empty() const noexcept { return packets_ == 0; }

 private:
  // Copies the batch's whole cache lines before `up_to`, if a slot is to be had.
  void fill_slot(std::size_t up_to) noexcept;
  [[nodiscard]] bool lend(std::size_t size) noexcept;
  [[gnu::cold]] void send_singly(MutableBytes batch) noexcept;

  Socket& socket_;
  SlotPool& slots_;
  Counters& counters_;
  const device::Path* path_ = nullptr;
  wire::Icrc* icrc_ = nullptr;
  std::size_t queue_ = 0;
  bool can_segment_ = socket_.can_segment();
  // The batch: all of its packets but the last have one size.
  std::size_t packets_ = 0;
  std::size_t most_packets_ = 0;
  std::size_t segment_size_ = 0;
  Loans* loans_ = nullptr;
  std::uint64_t end_ = 0;
  std::byte* slot_ = nullptr;  // Where the batch is copied to, once it is long enough to be lent.
  std::size_t in_slot_ = 0;
  alignas(kCacheLine) std::array<std::byte, Socket::kMaxSendSize + kCacheLine> staging_{};
  Writer out_{staging_.data()};
};

}  // namespace roceway::engine
