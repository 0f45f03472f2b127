// One rank's part in a collective: a list of sends, receives, copies and reductions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace roceway::collective {

enum class Area : std::uint8_t { kInput, kOutput, kScratch };

// A byte of one of the areas. The offset may be negative, as MPI's displacements may.
struct Place {
  Area area = Area::kScratch;
  std::ptrdiff_t offset = 0;

  Place operator+(std::size_t bytes) const noexcept {
    return {area, offset + static_cast<std::ptrdiff_t>(bytes)};
  }
  bool operator==(const Place&) const = default;
};

inline constexpr Place kInput{Area::kInput};
inline constexpr Place kOutput{Area::kOutput};

// The time at which a step is meant to start, by a clock on which all ranks agree.
using Tick = std::size_t;
// A message is used this long after it was sent. The segments of a pipeline start a tick apart, so
// this many of them are in flight in each of its rounds.
inline constexpr Tick kRound = 2;

struct Step {
  enum class Kind : std::uint8_t { kSend, kReceive, kCopy, kReduce };

  Kind kind;
  int peer = 0;
  Tick tick = 0;
  Place to{};    // Not for a send.
  Place from{};  // Not for a receive.
  std::size_t size = 0;
  // A copy or a send joins `count` pieces of `size` bytes that start `stride` apart.
  std::size_t count = 1;
  std::size_t stride = 0;

  [[nodiscard]] bool is_transfer() const noexcept { return kind <= Kind::kReceive; }
  [[nodiscard]] std::size_t bytes() const noexcept { return count * size; }
  // The bytes from the start of the first piece to the end of the last.
  [[nodiscard]] std::size_t extent() const noexcept { return (count - 1) * stride + size; }
};

// A schedule gives the result that its steps would give one after another, and messages between two
// ranks match in that order. A schedule cannot deadlock, even if every send waits for its receive,
// provided that
// - a send and its receive have the same tick, and
// - no step touches what a receive of the same tick writes, or writes what a send of it reads.
//
// Steps may be added out of the order of their ticks. A step of no bytes is left out.
class Schedule {
 public:
  // Empties the schedule, and keeps its memory for the next use.
  void clear() noexcept {
    steps_.clear();
    scratch_size_ = 0;
    has_hazards_ = true;
  }

  [[nodiscard]] Place reserve(std::size_t size) noexcept {
    const Place start = Place{} + scratch_size_;
    scratch_size_ += (size + kCacheLine - 1) / kCacheLine * kCacheLine;
    return start;
  }

  void send(Tick tick, int peer, Place from, std::size_t size) {
    add({Step::Kind::kSend, peer, tick, {}, from, size});
  }
  void send_strided(Tick tick, int peer, Place from, std::size_t size, std::size_t count,
                    std::size_t stride) {
    add({Step::Kind::kSend, peer, tick, {}, from, size, count, stride});
  }
  void receive(Tick tick, int peer, Place to, std::size_t size) {
    add({Step::Kind::kReceive, peer, tick, to, {}, size});
  }
  // Combines each element at `to`, as the left operand, with that at `from`.
  void reduce(Tick tick, Place to, Place from, std::size_t size) {
    add({Step::Kind::kReduce, 0, tick, to, from, size});
  }
  void copy(Tick tick, Place to, Place from, std::size_t size);
  void copy_strided(Tick tick, Place to, Place from, std::size_t size, std::size_t count,
                    std::size_t stride) {
    add({Step::Kind::kCopy, 0, tick, to, from, size, count, stride});
  }

  // Promises that no step touches what a receive before it writes, or writes what a send before it
  // reads. All steps then start at once, however many they are.
  void rule_out_hazards() noexcept { has_hazards_ = false; }

  // Puts the steps in the order of their ticks, and within a tick in the order of their adding.
  void seal();

  [[nodiscard]] std::span<const Step> steps() const noexcept { return steps_; }
  [[nodiscard]] bool has_hazards() const noexcept { return has_hazards_; }
  [[nodiscard]] std::size_t scratch_size() const noexcept { return scratch_size_; }
  [[nodiscard]] std::size_t footprint() const noexcept { return steps_.capacity() * sizeof(Step); }

 private:
  static constexpr std::size_t kCacheLine = 64;

  void add(const Step& step) {
    if (step.size != 0) steps_.push_back(step);
  }

  std::vector<Step> steps_;
  std::size_t scratch_size_ = 0;
  bool has_hazards_ = true;
};

}  // namespace roceway::collective
