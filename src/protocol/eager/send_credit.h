// A sender's eager credit with one receiver, and the state of its request for more.
#pragma once

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <cstdint>

namespace roceway::protocol {

class SendCredit {
 public:
  [[nodiscard]] bool covers(std::size_t cost) const noexcept { return available_ >= cost; }
  void spend(std::size_t cost) noexcept { available_ -= cost; }
  void add(std::size_t credit) noexcept {
    available_ += credit;
    if (credit != 0) refused_ = false;
  }
  // Gives up at most `most` bytes for a recall. Returns how many.
  [[nodiscard]] std::size_t give_back(std::size_t most) noexcept {
    const std::size_t credit = std::min<std::size_t>(most, available_);
    available_ -= credit;
    return credit;
  }

  // At most one request for credit is open at a time.
  [[nodiscard]] bool is_requested() const noexcept { return request_ != RequestState::kNone; }
  void open_request() noexcept {
    assert(!is_requested());
    request_ = RequestState::kOpen;
  }
  // A send that had to wait for credit has been queued.
  void on_pending_sent() noexcept {
    if (is_requested()) request_ = RequestState::kOpenAndAdvanced;
  }
  // Returns whether any pending send was queued while the request was open.
  bool close_request() noexcept {
    const bool advanced = request_ == RequestState::kOpenAndAdvanced;
    request_ = RequestState::kNone;
    return advanced;
  }

  // From a refusal until more credit comes, sends that lack credit do not wait for it.
  [[nodiscard]] bool is_refused() const noexcept { return refused_; }
  void set_refused(bool refused) noexcept { refused_ = refused; }

 private:
  enum class RequestState : std::uint8_t { kNone, kOpen, kOpenAndAdvanced };

  std::uint32_t available_ = 0;
  RequestState request_ = RequestState::kNone;
  bool refused_ = false;
};

}  // namespace roceway::protocol
