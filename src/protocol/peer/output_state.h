// What waits in the Outbox for one peer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <utility>
#include <vector>

#include "base/containers/list.h"
#include "base/containers/ring.h"
#include "protocol/records.h"
#include "protocol/request.h"

namespace roceway::protocol {

// Lends queues of control records, so that a peer with no such record needs no memory for one.
class ControlQueues {
 public:
  using Queue = Ring<record::Control>;

  [[nodiscard]] Queue& lend() {
    if (spare_.empty()) spare_.push_back(&all_.emplace_back());
    Queue& queue = *spare_.back();
    spare_.pop_back();
    return queue;
  }
  void take_back(Queue& queue) { spare_.push_back(&queue); }

 private:
  std::deque<Queue> all_;
  std::vector<Queue*> spare_;
};

// The Outbox packs controls, one-sided records, headers and pipelined sends in that order. A send
// leaves the headers or the pipelined sends by being unlinked.
class OutputState {
 public:
  // Whether nothing is left to pack.
  [[nodiscard]] bool empty() const noexcept {
    return headers_.empty() && controls_ == nullptr && pipelined_.empty() && !has_rma_;
  }
  // Whether any send waits to be packed, or to leave the transport.
  [[nodiscard]] bool has_sends() const noexcept {
    return !headers_.empty() || !pipelined_.empty() || !leaving_.empty();
  }
  void abandon_sends() noexcept {
    for (List<Request>* const list : {&headers_, &pipelined_, &leaving_}) {
      while (!list->empty()) list->pop_front();
    }
  }

  // Whether the hello record has been packed.
  [[nodiscard]] bool is_greeted() const noexcept { return greeted_; }
  void on_hello_packed() noexcept { greeted_ = true; }
  // The count of active messages that the transport has taken. It wraps.
  [[nodiscard]] std::uint16_t messages_sent() const noexcept { return messages_sent_; }
  void on_message_sent() noexcept { ++messages_sent_; }

  // The peer borrows a queue from `queues` for just as long as it has controls.
  void add_control(const record::Control& control, ControlQueues& queues) {
    if (controls_ == nullptr) controls_ = &queues.lend();
    controls_->push_back(control);
  }
  [[nodiscard]] bool has_controls() const noexcept { return controls_ != nullptr; }
  [[nodiscard]] record::Control& first_control() noexcept { return controls_->front(); }
  void pop_control(ControlQueues& queues) {
    controls_->pop_front();
    if (controls_->empty()) queues.take_back(*std::exchange(controls_, nullptr));
  }

  // The peer's one-sided queues have something to pack.
  void add_rma() noexcept { has_rma_ = true; }
  // Calls `pack` if one-sided records wait. `pack` returns whether any are left.
  template <typename Pack>
  void pack_rma(Pack pack) noexcept {
    if (has_rma_) has_rma_ = pack();
  }

  // Queues a send whose header and eager payload take `bytes` in active messages.
  void add_header(Send& send, std::size_t bytes) noexcept {
    headers_.push_back(send);
    header_bytes_ += bytes;
  }
  [[nodiscard]] bool has_headers() const noexcept { return !headers_.empty(); }
  // The oldest send whose header, or an eager fragment, is still to be packed, or null.
  [[nodiscard]] Send* first_header() const noexcept { return static_cast<Send*>(headers_.front()); }
  // The bytes of those sends that are still to be packed. The sum steers batching, and may wrap.
  [[nodiscard]] std::uint32_t header_bytes() const noexcept { return header_bytes_; }
  void on_header_bytes_packed(std::size_t bytes) noexcept { header_bytes_ -= bytes; }
  // A queued send is to go in fragments after all, and so takes `more` bytes than it was added
  // with.
  void on_fragmented(std::size_t more) noexcept { header_bytes_ += more; }

  // Queues a send that has its CTS.
  void add_pipelined(Send& send) noexcept { pipelined_.push_back(send); }
  [[nodiscard]] Send* first_pipelined() const noexcept {
    return static_cast<Send*>(pipelined_.front());
  }

  // Keeps a send whose last byte is in the next active message to be counted, until that has left.
  void add_leaving(Send& send) noexcept {
    send.carrier = static_cast<std::uint16_t>(messages_sent_ + 1);
    leaving_.push_back(send);
  }
  [[nodiscard]] bool has_leaving() const noexcept { return !leaving_.empty(); }
  // Takes the oldest leaving send, unless it is in the last `unsent` active messages, which the
  // transport still holds. Returns null if it takes none.
  [[nodiscard]] Send* take_departed(std::size_t unsent) noexcept {
    auto* const send = static_cast<Send*>(leaving_.front());
    if (send == nullptr || static_cast<std::uint16_t>(messages_sent_ - send->carrier) < unsent) {
      return nullptr;
    }
    List<Request>::remove(*send);
    return send;
  }

 private:
  ControlQueues::Queue* controls_ = nullptr;  // Null, or a queue that is not empty.
  List<Request> headers_;
  List<Request> pipelined_;
  List<Request> leaving_;
  std::uint32_t header_bytes_ = 0;
  std::uint16_t messages_sent_ = 0;
  bool greeted_ = false;
  bool has_rma_ = false;
};

}  // namespace roceway::protocol
