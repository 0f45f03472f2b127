// A schedule that a worker runs, in the program's calls or on its keeper.
#pragma once

#include <memory>
#include <vector>

#include "base/pool.h"
#include "collective/cursor.h"
#include "collective/pieces.h"
#include "protocol/series.h"

namespace roceway::collective {

// Fill in schedule(), call prepare(), and post it to the worker, as often as wanted. Its messages
// have its `envelope`, whose source is this rank. It keeps its memory for the next schedule.
class Execution : public protocol::Series {
 public:
  [[nodiscard]] Schedule& schedule() noexcept { return schedule_; }

  // Throws std::bad_alloc. `peer_of` gives the protocol::Peer of a rank.
  template <typename PeerOf>
  void prepare(std::byte* input, std::byte* output, Kernel kernel, PeerOf peer_of) {
    seal(input, output, kernel);
    peers_.clear();
    payload.size = 0;
    for (const Step& step : schedule_.steps()) {
      peers_.push_back(step.is_transfer() ? &peer_of(step.peer) : nullptr);
      if (step.is_transfer()) payload.size += step.bytes();
    }
  }

  // Whether a message was longer than its receive, as the ranks did not agree on a size.
  [[nodiscard]] bool truncated() const noexcept { return truncated_; }

  [[nodiscard]] std::size_t footprint() const noexcept {
    return scratch_size_ + schedule_.footprint() + peers_.capacity() * sizeof(void*) +
           cursor_.footprint() + sends_.footprint() + receives_.footprint();
  }
  // Frees the memory that it keeps.
  void shrink() noexcept;

 private:
  template <typename Base>
  struct Transfer : Base {
    std::size_t step = 0;
    Pieces pieces;
  };
  template <typename Base>
  using Transfers = Pool<Transfer<Base>, 4>;

  void seal(std::byte* input, std::byte* output, Kernel kernel);
  void begin() noexcept override;
  bool advance(protocol::SeriesRunner& runner) noexcept override;
  void on_finished(protocol::Request& part) noexcept override;
  template <typename Base>
  void post(protocol::SeriesRunner& runner, Transfers<Base>& pool, const Cursor::Transfer& next,
            int source) noexcept;

  Schedule schedule_;
  std::vector<protocol::Peer*> peers_;  // For each step.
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
