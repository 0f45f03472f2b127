// Messages from one process to another, in memory that both have mapped.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "base/bytes.h"

namespace roceway::protocol {

// The ring starts as zeros. A message follows a word with its size, which is written last. The
// writer has cleared the word of the next message by then, so the reader needs to look nowhere
// else.
class MessageRing {
 public:
  static constexpr std::size_t kLargestMessage = 8256;  // As in UCX's queue.

  // Where the next message goes, or null while one of `size` bytes would not fit.
  [[nodiscard]] std::byte* reserve(std::size_t size) noexcept {
    const std::uint64_t end = written_ + footprint(size) + kLine;
    if (end - read_as_seen_ > kCapacity) {
      read_as_seen_ = read_.load(std::memory_order_acquire);
      if (end - read_as_seen_ > kCapacity) return nullptr;
    }
    return message_at(written_);
  }
  // Publishes a message of no more bytes than were reserved. Returns whether to wake the reader.
  [[nodiscard]] bool commit(std::size_t size) noexcept {
    const std::uint64_t start = written_;
    written_ += footprint(size);
    word_at(written_).store(0, std::memory_order_relaxed);
    word_at(start).store(size + 1);
    return armed_.load() && armed_.exchange(false);
  }
  // The writer will write no more.
  void close() noexcept { closed_.store(true, std::memory_order_release); }

  // Hands `take` the next message, if there is one.
  template <typename Take>
  bool read(const Take& take) noexcept {
    const std::uint64_t start = read_.load(std::memory_order_relaxed);
    const std::uint64_t word = word_at(start).load(std::memory_order_acquire);
    if (word == 0) return false;
    take(MutableBytes{message_at(start), word - 1});
    read_.store(start + footprint(word - 1), std::memory_order_release);
    return true;
  }
  // Asks to be woken by the next message. Returns false if one is there already.
  [[nodiscard]] bool arm() noexcept {
    armed_.store(true);
    return empty();
  }
  void disarm() noexcept { armed_.store(false, std::memory_order_relaxed); }
  [[nodiscard]] bool finished() noexcept {
    return closed_.load(std::memory_order_acquire) && empty();
  }

 private:
  using Word = std::uint64_t;
  static constexpr std::size_t kLine = 64;
  static constexpr std::size_t kCapacity = std::size_t{64} << 10;

  static constexpr std::size_t footprint(std::size_t size) noexcept {
    return (sizeof(Word) + size + kLine - 1) / kLine * kLine;
  }
  [[nodiscard]] std::atomic_ref<Word> word_at(std::uint64_t position) noexcept {
    return std::atomic_ref{words_[position % kCapacity / sizeof(Word)]};
  }
  [[nodiscard]] std::byte* message_at(std::uint64_t position) noexcept {
    return reinterpret_cast<std::byte*>(&words_[position % kCapacity / sizeof(Word) + 1]);
  }
  [[nodiscard]] bool empty() noexcept { return word_at(read_.load()).load() == 0; }

  // Only the writer uses `written_` and `read_as_seen_`.
  alignas(2 * kLine) std::uint64_t written_;
  std::uint64_t read_as_seen_;
  alignas(2 * kLine) std::atomic<std::uint64_t> read_;
  alignas(2 * kLine) std::atomic<bool> armed_;
  std::atomic<bool> closed_;
  // A message that would wrap around hangs over the end instead.
  alignas(2 * kLine) std::array<Word, (kCapacity + kLargestMessage) / sizeof(Word)> words_;
};

}  // namespace roceway::protocol
