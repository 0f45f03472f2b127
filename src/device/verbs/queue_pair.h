// What a NIC's RC and UD queue pairs have in common: the handle, and the send queue.
#pragma once

#include <endian.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "base/containers/list.h"
#include "base/containers/ring.h"
#include "device/verbs/nic.h"

namespace roceway::verbs {

class Device;

[[nodiscard]] device::CompletionStatus status_of(ibv_wc_status status) noexcept;

[[nodiscard]] inline ibv_sge piece_of(Bytes memory, device::Lkey lkey) noexcept {
  return {address_of(memory.data()), static_cast<std::uint32_t>(memory.size()),
          static_cast<std::uint32_t>(lkey)};
}

// The completion of a receive.
inline device::Completion received(const ibv_wc& work, void* context) noexcept {
  device::Completion completion{context, device::WorkKind::kReceive, device::CompletionStatus::kOk,
                                Qpn{work.qp_num}};
  if (work.status != IBV_WC_SUCCESS) [[unlikely]] {
    completion.status = status_of(work.status);
    return completion;
  }
  completion.length = work.byte_len;
  if ((work.wc_flags & IBV_WC_WITH_IMM) != 0) {
    completion.immediate = be32toh(work.imm_data);
    if (work.opcode == IBV_WC_RECV_RDMA_WITH_IMM)
      completion.kind = device::WorkKind::kReceiveOfWrite;
  }
  return completion;
}

// The NIC is asked for a completion of only some requests, since each costs it a write to memory
// and us a poll. One completion stands for all requests before it, and those are then reported too.
class QueuePair : public Link<QueuePair> {
 public:
  // Each queue pair owns so many entries of the completion queue, so that it can always send, and
  // ask for a completion, whatever the others hold.
  static constexpr std::uint32_t kOwnSends = 2;

  virtual ~QueuePair() = default;

  [[nodiscard]] std::uint32_t number() const noexcept { return number_; }
  // Null for a queue pair that was made on a dead NIC.
  [[nodiscard]] ibv_qp* handle() const noexcept { return handle_.get(); }
  [[nodiscard]] bool takes_from(const ibv_srq* shared_queue) const noexcept {
    return handle_ && handle_->srq == shared_queue;
  }
  // Takes a completion whose ID has its lowest bit set.
  virtual void on_completion(const ibv_wc& work) noexcept;
  // An event says that the queue pair is in its error state.
  void on_failure(device::CompletionStatus status) noexcept;
  void on_tail_timer() noexcept;
  // An event says that the queue pair has completed all that it took from the shared receive queue.
  void on_last_receive() noexcept { had_last_receive_ = true; }
  [[nodiscard]] bool has_had_last_receive() const noexcept { return had_last_receive_; }
  // Returns whether the NIC has put the queue pair into its error state.
  [[nodiscard]] bool stop() noexcept;

 protected:
  // `receive_depth` is 0 for a queue pair that takes from the shared receive queue. Throws Error.
  QueuePair(Device& device, ibv_qp_type type, std::uint32_t send_depth,
            std::uint32_t receive_depth);
  // A derived class calls destroy() first in its destructor.
  void destroy() noexcept;

  [[nodiscard]] Device& owner() const noexcept { return device_; }
  // The NIC has the requests with the numbers from oldest_request() up to next_request().
  [[nodiscard]] std::uint64_t oldest_request() const noexcept { return retired_; }
  [[nodiscard]] std::uint64_t next_request() const noexcept { return next_; }
  // Throws Error.
  void modify(ibv_qp_attr attributes, int mask, const char* what);

  // `datagram` is where sends go on a UD queue pair. Returns how many were taken.
  std::size_t post(std::span<const device::SendRequest> requests,
                   const decltype(ibv_send_wr::wr.ud)* datagram = nullptr) noexcept;
  // Finds one more request its places in the send queue and the completion queue.
  [[nodiscard]] bool take_room() noexcept;
  // post_counted() and post_immediate() each follow take_room(). The first is for
  // RcQueuePair::post_message().
  void post_counted(std::span<ibv_sge> pieces, std::optional<std::uint32_t> immediate) noexcept;
  // A send of no bytes, which is not reported.
  void post_immediate(std::uint32_t immediate) noexcept;
  // Brings the completions of requests that did not ask the NIC for one.
  void signal_tail() noexcept;
  void enter_error_state() noexcept;

 private:
  // A queue pair only ever moves down this list. The owner hears of a failure once.
  enum class Failure : std::uint8_t { kNone, kUnreported, kReported };
  // A request that the NIC has, other than a message. A request of post_own() is of the kind
  // kFailure.
  struct Posted {
    std::uint64_t number = 0;
    void* context = nullptr;
    std::uint32_t length = 0;
    device::WorkKind kind = device::WorkKind::kSend;
    bool reported = false;
  };
  static constexpr std::size_t kChain = 16;

  void describe(const device::SendRequest& request, ibv_send_wr& work, ibv_sge& piece) noexcept;
  void hand_over(ibv_send_wr& first) noexcept;
  [[gnu::cold]] void on_refused(std::uint64_t culprit) noexcept;
  void create(ibv_qp_init_attr& wanted) noexcept;
  void post_own(ibv_wr_opcode opcode, std::uint32_t immediate) noexcept;
  // Returns whether the next request is to ask for a completion.
  [[nodiscard]] bool is_to_signal(bool awaited) noexcept;
  // Ends the requests before `end`.
  void retire(std::uint64_t end, device::CompletionStatus status) noexcept;

  Device& device_;
  Counters& counters_;
  QueuePairHandle handle_;
  std::uint32_t number_ = 0;
  std::uint32_t depth_ = 0;
  std::uint32_t max_inline_ = 0;
  std::uint32_t own_entries_ = 0;  // Both counts are of entries in the completion queue.
  std::uint32_t shared_entries_ = 0;
  Ring<Posted> posted_;
  std::uint64_t retired_ = 0;
  std::uint64_t next_ = 0;
  ibv_qp_ex* extended_ = nullptr;  // Where the provider has the ibv_wr_* calls.
  ibv_send_wr message_work_{};
  std::uint32_t unsignalled_ = 0;  // Requests since the last that asked for a completion.
  std::uint32_t signal_every_ = 0;
  // The timer has seen unsignalled requests, and none was signalled since.
  bool tail_seen_ = false;
  Failure failure_ = Failure::kNone;
  bool had_last_receive_ = false;
};

}  // namespace roceway::verbs
