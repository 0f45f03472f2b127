// Zero-copy sends. A large batch of packets is written to a slot, whose pages are then lent to the
// kernel by splice() in place of a copy. They must not change while the kernel holds them, so a
// slot is reused only once the receiver is known to have read its packets.
#pragma once

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/containers/ring.h"

namespace roceway::engine {

// The slots that are free to be lent. Each slot holds one batch.
class SlotPool {
 public:
  SlotPool() = default;
  SlotPool(const SlotPool&) = delete;
  SlotPool& operator=(const SlotPool&) = delete;
  ~SlotPool();

  // The slot that was given back last, which is the likeliest to be in cache. Null if all are lent.
  [[nodiscard]] std::byte* take() noexcept {
    if (until_renewal_-- == 0) [[unlikely]] {
      renew();
    }
    if (free_.empty()) return nullptr;
    std::byte* const slot = free_.back();
    free_.pop_back();
    return slot;
  }
  void give_back(std::byte* slot) noexcept {
    if (slot >= first_) free_.push_back(slot);
  }
  // Takes back a slot whose pages the kernel may still hold. The kernel keeps them, and the slot
  // gets new pages.
  [[gnu::cold]] void write_off(std::byte* slot) noexcept;

 private:
  // Makes the first slots, and later replaces them by those of a huge page.
  [[gnu::cold]] void renew() noexcept;

  void* memory_ = nullptr;
  std::byte* first_ = nullptr;
  // The count wraps after the second renewal, and does not come back to 0.
  std::uint64_t until_renewal_ = 0;
  std::vector<std::byte*> free_;
};

// The slots that are on loan for one stream of packets. Between two hosts of one machine the kernel
// holds a packet until it is read, so only the receiver's word ends a loan.
class Loans {
 public:
  explicit Loans(SlotPool& pool) noexcept : pool_{pool} {}
  Loans(const Loans&) = delete;
  Loans& operator=(const Loans&) = delete;
  ~Loans() { write_off(); }

  // `end` is the place in the stream that follows the slot's last packet.
  void add(std::byte* slot, std::uint64_t end) {
    assert(loans_.empty() || loans_.back().end <= end);
    loans_.push_back({slot, end});
  }
  // All packets before `end` have been read, unless one was taken for lost.
  void on_read(std::uint64_t end) noexcept {
    for (; !loans_.empty() && loans_.front().end <= end; loans_.pop_front()) {
      pool_.give_back(loans_.front().slot);
    }
  }
  // Ends all loans, and leaves their pages to the kernel. A packet that is taken for lost may only
  // be late, and outlast the answer to its repair.
  void write_off() noexcept {
    for (; !loans_.empty(); loans_.pop_front()) pool_.write_off(loans_.front().slot);
  }

 private:
  struct Loan {
    std::byte* slot = nullptr;
    std::uint64_t end = 0;
  };

  SlotPool& pool_;
  Ring<Loan> loans_;
};

}  // namespace roceway::engine
