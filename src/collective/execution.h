// A schedule that a worker runs, in the program's calls or on its keeper.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "base/containers/pool.h"
#include "collective/algorithms/algorithms.h"
#include "collective/choice.h"
#include "collective/cursor.h"
#include "collective/pieces.h"
#include "protocol/series.h"

namespace roceway::collective {

// All that a schedule and its peers depend on, if all blocks have one size.
struct Shape {
  std::uint64_t communicator = 0;  // A serial number from 1, which is never used again.
  Collective collective{};
  Operand operand{};
  int root = 0;

  bool operator==(const Shape&) const = default;
};

// Fill in schedule(), call prepare(), and post the execution to the worker, as often as wanted. The
// messages have the execution's `envelope`, whose source is this rank. An execution keeps its
// memory for the next schedule.
class Execution : public protocol::Series {
 public:
  [[nodiscard]] Schedule& schedule() noexcept { return plan_->schedule; }
  // Makes schedule() an empty one.
  void clear() noexcept { select_empty(plans_.front()); }
  // Makes schedule() the cached schedule of that shape, and returns true if there was one.
  // Otherwise schedule() is empty, and is cached as the caller fills it in.
  [[nodiscard]] bool select_cached(const Shape& shape) noexcept;

  // Binds the schedule to its buffers and peers. `peer_of` gives the protocol::Peer of a rank.
  // Throws std::bad_alloc.
  template <typename PeerOf>
  void prepare(std::byte* input, std::byte* output, Kernel kernel, PeerOf peer_of) {
    if (plan_->peers.empty()) {
      schedule().seal();
      for (const Step& step : schedule().steps()) {
        plan_->peers.push_back(step.is_transfer() ? &peer_of(step.peer) : nullptr);
        if (step.is_transfer()) plan_->bytes += step.bytes();
      }
    }
    bind(input, output, kernel);
  }

  // Whether a message was longer than its receive, as the ranks did not agree on a size.
  [[nodiscard]] bool truncated() const noexcept { return truncated_; }

  [[nodiscard]] virtual std::size_t footprint() const noexcept;
  // Frees the cached schedules and the scratch memory.
  virtual void shrink() noexcept;

 private:
  // A program's loop has a few collectives. Making a schedule again takes a quarter of a small
  // collective's time within a host.
  static constexpr std::size_t kCachedPlans = 4;

  struct Plan {
    Shape shape;
    Schedule schedule;
    std::vector<protocol::Peer*> peers;  // The peer of each step, after prepare().
    std::size_t bytes = 0;               // What the schedule sends and receives.
  };
  template <typename Base>
  struct Transfer : Base {
    std::size_t step = 0;
    Pieces pieces;
  };
  template <typename Base>
  using Transfers = Pool<Transfer<Base>, 4>;

  void select_empty(Plan& plan) noexcept;
  void bind(std::byte* input, std::byte* output, Kernel kernel);
  void begin() noexcept override;
  bool advance(protocol::SeriesRunner& runner) noexcept override;
  void on_finished(protocol::Request& part) noexcept override;
  template <typename Base>
  void post(protocol::SeriesRunner& runner, Transfers<Base>& pool, const Cursor::Transfer& next,
            int source) noexcept;

  std::array<Plan, 1 + kCachedPlans>
      plans_;  // The first plan has no shape and is not cached. The others are replaced in turn.
  Plan* plan_ = &plans_.front();
  std::size_t replaced_ = 0;
  std::unique_ptr<std::byte[]> scratch_;
  std::size_t scratch_size_ = 0;
  Areas areas_{};
  Kernel kernel_ = nullptr;
  Cursor cursor_;
  Transfers<protocol::Send> sends_;
  Transfers<protocol::Receive> receives_;
  bool truncated_ = false;
};

}  // namespace roceway::collective
