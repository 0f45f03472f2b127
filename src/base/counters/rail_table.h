// The state of each of a rank's rails, as `roceway stat` shows it. Other processes read the table
// in place, so it has a fixed size and no pointers.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <span>
#include <string_view>

#include "base/counters/counter.h"

namespace roceway {

enum class RailProvider : std::uint8_t { kEngine, kVerbs };

enum class RailState : std::uint8_t {
  kIdle,  // No connection has used the rail yet.
  kUp,
  kDown,  // The rail's link is down, or no path on it is left.
};

struct RailStatus {
  std::array<char, 29> name{};  // The interface's name, ending in a NUL.
  RailProvider provider = RailProvider::kEngine;
  std::atomic<RailState> state{RailState::kIdle};
  Counter bytes;      // The bytes that the rank has sent, written or read on the rail.
  Counter failovers;  // Times that a connection moved away from the rail.
};

class RailTable {
 public:
  static constexpr std::size_t kRows = 16;

  // The row with that name and provider, which is added if it is new. Rails that do not fit the
  // table share a row that is not shown. A row never moves.
  [[nodiscard]] RailStatus& row(std::string_view name, RailProvider provider) noexcept {
    const std::size_t count = rows().size();
    name = name.substr(0, rows_[0].name.size() - 1);
    for (RailStatus& known : std::span{rows_}.first(count)) {
      if (known.name.data() == name && known.provider == provider) return known;
    }
    if (count < kRows) {
      name.copy(rows_[count].name.data(), name.size());
      rows_[count].provider = provider;
      count_.store(count + 1, std::memory_order_release);
    }
    return rows_[count];
  }
  [[nodiscard]] std::span<const RailStatus> rows() const noexcept {
    return std::span{rows_}.first(std::min(count_.load(std::memory_order_acquire), kRows));
  }

 private:
  std::atomic<std::size_t> count_{0};
  std::array<RailStatus, kRows + 1> rows_{};
};

}  // namespace roceway
