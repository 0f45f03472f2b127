// What a registration cache must know: whether addresses still have the pages that were pinned.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "device/memory/unmap_log.h"

namespace roceway::device {

// One thread at a time may call a monitor.
class MemoryMonitor {
 public:
  // Whole pages of one mapping.
  struct Piece {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
  };
  using Pieces = std::vector<Piece>;

  virtual ~MemoryMonitor() = default;
  // Starts to log the loss of the pages under a range. Gives nothing if some of them could go
  // unreported. What was not watched until now is logged as lost, as its past is unknown.
  [[nodiscard]] virtual std::optional<Pieces> watch(std::uint64_t start, std::uint64_t end) = 0;
  // If this is true, a later call of log() has every loss that `pieces` have had so far.
  [[nodiscard]] virtual bool is_watching(const Pieces& pieces) noexcept = 0;
  [[nodiscard]] virtual const UnmapLog& log() noexcept = 0;
};

}  // namespace roceway::device
