// What a rank has sent to whom, and its last operations, for the job's report. It has a fixed size.
// The worker writes it under its lock, and it is read without, since a rank may crash holding that.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <span>

#include "base/counter.h"
#include "base/time.h"
#include "protocol/peer.h"

namespace roceway::protocol {

class TrafficLog {
 public:
  static constexpr std::size_t kPeers = 256;
  static constexpr std::size_t kLastOperations = 16;
  // Class N has the sizes from 2^N to just below twice that. Class 0 has the empty messages too.
  static constexpr std::size_t kSizeClasses = 64;

  enum class Kind : std::uint8_t { kSend, kReceive, kPut, kGet, kAccumulate };

  struct Operation {
    Kind kind = Kind::kSend;
    const Peer* peer = nullptr;  // Null for any source. Only its card may be read.
    std::uint32_t context = 0;
    std::int32_t tag = 0;
    std::uint64_t bytes = 0;
  };

  struct PeerRow {
    std::atomic<const Peer*> peer{nullptr};
    Counter messages;
    Counter bytes;
    Counter waited;  // Nanoseconds.

    // By which the rows compete. A message costs about as much as 256 bytes or nanoseconds do.
    [[nodiscard]] std::uint64_t weight() const noexcept {
      return 256 * messages.value() + bytes.value() + waited.value();
    }
  };

  // A message, or a one-sided access.
  void on_output(Kind kind, const Peer& peer, const Envelope& envelope,
                 std::size_t bytes) noexcept {
    remember(kind, &peer, envelope, bytes);
    ++sizes_[std::bit_width(bytes | 1) - 1];
    PeerRow& row = row_of(peer);
    ++row.messages;
    row.bytes += bytes;
  }
  void on_receive(const Receive& receive) noexcept {
    remember(Kind::kReceive, receive.peer, receive.envelope, receive.payload.size);
  }
  void on_waited(const Peer& peer, Duration time) noexcept { row_of(peer).waited += time.count(); }

  [[nodiscard]] std::span<const Counter> sizes() const noexcept { return sizes_; }
  // Where there are more peers than rows, a row counts from when its peer last got it.
  [[nodiscard]] std::span<const PeerRow> rows() const noexcept { return rows_; }
  // Also to peers that have lost their rows.
  [[nodiscard]] std::uint64_t bytes() const noexcept;
  [[nodiscard]] std::uint64_t operations() const noexcept { return operations_.value(); }
  // Fills the front of `last`, the oldest first, and returns that.
  [[nodiscard]] std::span<const Operation> last_operations(
      std::span<Operation, kLastOperations> last) const noexcept;

 private:
  // Far more than are read, so that the writer seldom laps a reader.
  static constexpr std::size_t kEntries = 64;

  struct alignas(32) Entry {
    std::atomic<const Peer*> peer;
    std::atomic<std::uint64_t> bytes;
    std::atomic<std::uint32_t> context;
    std::atomic<std::int32_t> tag;
    std::atomic<Kind> kind;
  };

  void remember(Kind kind, const Peer* peer, const Envelope& envelope, std::size_t bytes) noexcept {
    constexpr auto kRelaxed = std::memory_order_relaxed;
    const std::uint64_t count = operations_.value();
    Entry& entry = entries_[count % kEntries];
    entry.peer.store(peer, std::memory_order_release);
    entry.bytes.store(bytes, kRelaxed);
    entry.context.store(envelope.context, kRelaxed);
    entry.tag.store(envelope.tag, kRelaxed);
    entry.kind.store(kind, kRelaxed);
    operations_.set(count + 1);
  }
  [[nodiscard]] PeerRow& row_of(const Peer& peer) noexcept {
    PeerRow& home = rows_[rank_of(peer.card.name) % kPeers];
    if (home.peer.load(std::memory_order_relaxed) == &peer) [[likely]] {
      return home;
    }
    return find_row(peer);
  }
  [[gnu::noinline]] PeerRow& find_row(const Peer& peer) noexcept;

  std::array<Entry, kEntries> entries_{};
  std::array<PeerRow, kPeers> rows_;
  std::array<Counter, kSizeClasses> sizes_;
  Counter operations_;
  Counter evicted_bytes_;
  std::array<std::uint64_t, kPeers> inherited_{};  // The weight of a row's earlier peers.
};

}  // namespace roceway::protocol
