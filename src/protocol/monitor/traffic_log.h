// What a rank has sent to whom, and its last operations, for the job's report. The log has a fixed
// size. The worker writes it under its lock. Readers do not take the lock, since a rank may crash
// while holding it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <vector>

#include "base/counters/counter.h"
#include "base/time.h"
#include "protocol/peer/peer.h"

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
    const Peer* peer = nullptr;  // Null for any source. Only its name and host may be read.
    std::uint32_t context = 0;
    std::int32_t tag = 0;
    std::uint64_t bytes = 0;
  };

  struct PeerTotals {
    const Peer* peer = nullptr;
    std::uint64_t messages = 0;
    std::uint64_t bytes = 0;
    std::uint64_t waited = 0;  // Nanoseconds.

    // Peers compete for rows by weight. A message costs about as much as 256 bytes or nanoseconds.
    [[nodiscard]] std::uint64_t weight() const noexcept { return 256 * messages + bytes + waited; }
  };

  struct Totals {
    std::array<std::uint64_t, kSizeClasses> sizes{};
    // Where there are more peers than rows, a peer's totals count from when it last got its row.
    std::vector<PeerTotals> peers;
    std::uint64_t bytes = 0;  // This includes the bytes to peers that have lost their rows.
  };

  TrafficLog() = default;
  TrafficLog(const TrafficLog&) = delete;
  TrafficLog& operator=(const TrafficLog&) = delete;

  // Logs `send`, and calls `start` to send it. A small send is logged while it is on its way. A
  // larger one is logged first, so that it is the last operation of a rank that crashes on its
  // buffer.
  template <typename Start>
  [[gnu::always_inline]] void on_send(const Send& send, Start start) noexcept {
    const bool is_small = send.payload.size <= kLargestLoggedLate;
    if (!is_small) on_output(Kind::kSend, *send.peer, send.envelope, send.payload.size);
    start();
    if (is_small) on_output(Kind::kSend, *send.peer, send.envelope, send.payload.size);
  }
  // Logs a message, or a one-sided access.
  void on_output(Kind kind, const Peer& peer, const Envelope& envelope,
                 std::size_t bytes) noexcept {
    remember(kind, &peer, envelope, bytes);
  }
  void on_receive(const Receive& receive) noexcept {
    remember(Kind::kReceive, receive.peer, receive.envelope, receive.payload.size);
  }
  void on_waited(const Peer& peer, Duration time) noexcept { row_of(peer).waited += time.count(); }

  [[nodiscard]] Totals totals() const;
  // A value that changes with each operation.
  [[nodiscard]] std::pair<std::uint64_t, std::uint64_t> position() const noexcept;
  // The last operations, the latest first.
  [[nodiscard]] std::vector<Operation> last_operations() const;

 private:
  static constexpr std::size_t kLargestLoggedLate = 256;
  // Far more runs are kept than are read, so that the writer seldom laps a reader.
  static constexpr std::size_t kRuns = 64;
  static constexpr int kKindBits = 3;

  // Equal operations that follow each other. The totals get them when the next run starts.
  struct alignas(32) Run {
    std::atomic<const Peer*> peer{nullptr};
    Counter bytes_and_kind;
    Counter tag_and_context;
    Counter length;

    [[nodiscard]] Operation operation() const noexcept;
  };

  struct Row {
    std::atomic<const Peer*> peer{nullptr};
    Counter messages;
    Counter bytes;
    Counter waited;

    [[nodiscard]] PeerTotals totals() const noexcept {
      return {peer, messages.value(), bytes.value(), waited.value()};
    }
  };

  [[gnu::always_inline]] void remember(Kind kind, const Peer* peer, const Envelope& envelope,
                                       std::uint64_t bytes) noexcept {
    const std::uint64_t bytes_and_kind = bytes << kKindBits | static_cast<std::uint64_t>(kind);
    const std::uint64_t tag_and_context =
        std::uint64_t{static_cast<std::uint32_t>(envelope.tag)} << 32 | envelope.context;
    Run& run = *open_run_;
    if (run.bytes_and_kind.value() == bytes_and_kind &&
        run.tag_and_context.value() == tag_and_context &&
        run.peer.load(std::memory_order_relaxed) == peer) {
      ++run.length;
    } else {
      start_run(peer, bytes_and_kind, tag_and_context);
    }
  }
  [[gnu::noinline]] void start_run(const Peer* peer, std::uint64_t bytes_and_kind,
                                   std::uint64_t tag_and_context) noexcept;
  [[nodiscard]] Row& row_of(const Peer& peer) noexcept {
    Row& home = rows_[rank_of(peer.id.name) % kPeers];
    if (home.peer.load(std::memory_order_relaxed) == &peer) [[likely]] {
      return home;
    }
    return find_row(peer);
  }
  [[gnu::noinline]] Row& find_row(const Peer& peer) noexcept;
  [[nodiscard]] Totals closed_totals() const;

  std::array<Run, kRuns> runs_{};
  std::atomic<std::uint64_t> closed_runs_{0};  // The first run is empty.
  Run* open_run_ = runs_.data();  // The writer's short way to the run after the closed ones.
  std::array<Row, kPeers> rows_;
  std::array<Counter, kSizeClasses> sizes_;
  Counter evicted_bytes_;
  std::array<std::uint64_t, kPeers> inherited_{};  // The weight of a row's earlier peers.
};

}  // namespace roceway::protocol
