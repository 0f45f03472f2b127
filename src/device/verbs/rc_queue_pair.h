// A NIC's RC queue pair.
#pragma once

#include <optional>

#include "device/verbs/queue_pair.h"
#include "device/verbs/receives.h"

namespace roceway::verbs {

class RcQueuePair final : public device::RcQueuePair, public QueuePair, public Link<RcQueuePair> {
 public:
  // Throws Error.
  RcQueuePair(Device& on, std::uint32_t send_depth);
  ~RcQueuePair() override;

  [[nodiscard]] device::QueuePairInfo info() const noexcept override;
  void connect(const device::RcParameters& parameters) override;
  [[nodiscard]] std::size_t post_send(
      std::span<const device::SendRequest> requests) noexcept override;
  [[nodiscard]] bool post_message(MutableBytes message, device::Lkey lkey) noexcept override {
    return post_pieces(std::array{piece_of(message, lkey)});
  }
  [[nodiscard]] bool post_gathered(Bytes head, device::Lkey head_key, Bytes tail,
                                   device::Lkey tail_key) noexcept override {
    return post_pieces(std::array{piece_of(head, head_key), piece_of(tail, tail_key)});
  }
  [[nodiscard]] bool awaits_credit() const noexcept override { return awaits_credit_; }
  void request_ack() noexcept override { signal_tail(); }
  void abort() noexcept override;

  // The next two are for the queue pair's device. on_receive() takes the credit out of the
  // completion of a receive.
  void on_receive(device::Completion& completion) noexcept;
  // Sends a grant of its own, if one is owed and can go.
  void grant_credit() noexcept;

 private:
  enum class State : std::uint8_t { kNew, kConnected, kAborted };

  template <std::size_t Count>
  [[nodiscard]] bool post_pieces(std::array<ibv_sge, Count> pieces) noexcept {
    if (credit_ && credit_->for_requests() == 0) [[unlikely]] {
      awaits_credit_ = true;
      return false;
    }
    if (!take_room()) [[unlikely]] {
      signal_tail();
      return false;
    }
    post_counted(pieces, credit_ ? std::optional{spend_and_grant()} : std::nullopt);
    return true;
  }
  [[nodiscard]] std::uint32_t posted_receives() const noexcept {
    return receives_->depth - receives_->room;
  }
  [[nodiscard]] std::uint32_t spend_and_grant() noexcept {
    credit_->spend(1);
    return credit_->grant(posted_receives());
  }
  void end_credit() noexcept;

  Psn first_psn_;
  State state_ = State::kNew;     // A queue pair that could never receive stays new.
  Receives::Queue own_receives_;  // Used where there is no shared receive queue.
  Receives::Queue* receives_ = &own_receives_;
  std::optional<Credit> credit_;  // Reset when the queue pair is aborted.
  bool uses_credit_ = false;
  bool awaits_credit_ = false;
};

}  // namespace roceway::verbs
