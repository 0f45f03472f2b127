// Goes through a schedule. The cursor does the copies and reductions itself, and hands the
// transfers to its caller.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "base/bytes.h"
#include "collective/schedule.h"
#include "protocol/rma/operation.h"

namespace roceway::collective {

using Kernel = protocol::rma::Operation::Kernel;

// Where the areas are, in the order of Area. The input may overlap the output.
using Areas = std::array<std::byte*, 3>;

// Steps start in order, each as soon as no open transfer stands in its way. So the timing of
// messages does not affect the result.
class Cursor {
 public:
  struct Transfer {
    std::size_t step;
    MutableBytes memory;  // Includes the gaps between the step's pieces.
  };

  // Borrows the schedule, the areas' memory and the kernel until done(). The kernel is needed only
  // for reductions.
  void start(const Schedule& schedule, const Areas& areas, Kernel kernel) noexcept;
  // The next send or receive, if it may start now.
  [[nodiscard]] std::optional<Transfer> poll_transfer();
  void on_finished(std::size_t step) noexcept;
  [[nodiscard]] bool done() const noexcept { return next_ == steps_.size() && open_count_ == 0; }

  [[nodiscard]] std::size_t footprint() const noexcept { return open_.capacity() * sizeof(Open); }

 private:
  // A step waits for the transfers that are more than this many ticks before it, which bounds how
  // many are open.
  static constexpr Tick kWindow = 2 * kRound;

  struct Open {
    std::size_t step;
    std::uint64_t begin;
    std::uint64_t end;
    bool writes;
  };

  // The address is computed in integers, as an area may start at MPI_BOTTOM, which is null.
  [[nodiscard]] std::uint64_t address(Place place) const noexcept {
    return address_of(areas_[static_cast<std::size_t>(place.area)]) +
           static_cast<std::uint64_t>(place.offset);
  }
  [[nodiscard]] bool is_in_use(Place place, std::size_t size, bool to_write) const noexcept;
  [[nodiscard]] bool must_wait(const Step& step) const noexcept;
  void compute(const Step& step) const noexcept;

  std::span<const Step> steps_;
  Areas areas_{};
  Kernel kernel_ = nullptr;
  std::size_t next_ = 0;
  bool has_hazards_ = true;
  std::size_t open_count_ = 0;
  std::vector<Open> open_;  // The open transfers, oldest first. Empty if there are no hazards.
};

}  // namespace roceway::collective
