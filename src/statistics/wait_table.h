// What a rank waits for. The rank writes that down now and then, and other processes read it in
// place.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <optional>
#include <span>

#include "base/counters/counter.h"
#include "base/time.h"

namespace roceway::statistics {

struct Wait {
  enum class Kind : std::uint16_t {
    kReceive,   // A receive that no message has matched.
    kSend,      // A send that the peer has not yet taken.
    kProbe,     // The last probe that found nothing.
    kTransfer,  // A receive has matched, and its data is still to come. It has no envelope.
  };
  static constexpr std::int32_t kAny = -1;

  Kind kind = Kind::kReceive;
  std::uint16_t other_job = 0;  // 1 if the peer is a rank of another job.
  std::int32_t peer = kAny;     // The peer's rank in its own MPI_COMM_WORLD.
  std::int32_t tag = kAny;      // A tag below kAny is one of MPI's own.
  std::uint32_t context = 0;
  std::uint64_t bytes = 0;
  std::array<char, 64> host{};  // The peer's host, padded with NULs.
};

struct Waits {
  static constexpr std::size_t kMost = 16;

  Duration quiet{};  // For about so long, the program had started no send and no receive.
  std::uint64_t count = 0;
  std::array<Wait, kMost> list{};

  [[nodiscard]] bool full() const noexcept { return count >= kMost; }
  void add(const Wait& wait) noexcept {
    if (!full()) list[count++] = wait;
  }
  [[nodiscard]] std::span<const Wait> all() const noexcept {
    return std::span{list}.first(std::min<std::size_t>(count, kMost));
  }
};

// The writer never waits for a reader: a reader sees from `edition_` that it must read again.
class WaitTable {
 public:
  void write(const Waits& waits) noexcept {
    ++edition_;
    std::atomic_thread_fence(std::memory_order_release);
    const auto words = std::bit_cast<Words>(waits);
    for (std::size_t i = 0; i < words.size(); ++i) words_[i].set(words[i]);
    std::atomic_thread_fence(std::memory_order_release);
    ++edition_;
  }
  // Gives nothing if the writer was at work.
  [[nodiscard]] std::optional<Waits> try_read() const noexcept {
    const std::uint64_t edition = edition_.value();
    std::atomic_thread_fence(std::memory_order_acquire);
    Words words{};
    for (std::size_t i = 0; i < words.size(); ++i) words[i] = words_[i].value();
    std::atomic_thread_fence(std::memory_order_acquire);
    if (edition % 2 != 0 || edition != edition_.value()) return std::nullopt;
    return std::bit_cast<Waits>(words);
  }

 private:
  using Words = std::array<std::uint64_t, sizeof(Waits) / 8>;

  Counter edition_;  // Odd during a write.
  std::array<Counter, sizeof(Waits) / 8> words_;
};

}  // namespace roceway::statistics
