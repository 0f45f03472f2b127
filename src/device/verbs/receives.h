// The receive buffers that a device's RC queue pairs share. On a NIC without a shared receive
// queue, they are dealt out to the queue pairs' own queues.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/containers/list.h"
#include "base/containers/pool.h"
#include "base/time.h"
#include "device/verbs/credit.h"
#include "device/verbs/nic.h"

namespace roceway::verbs {

class Receives {
 public:
  // Of the shared queue, each queue pair can count on kReserved buffers. Another kSpare are lent to
  // busy queue pairs.
  static constexpr std::uint32_t kReserved = 16;
  static constexpr std::uint32_t kSpare = 256;
  // The depth of a queue pair's own receive queue.
  static constexpr std::uint32_t kOwnDepth = 32;

  struct Slot;
  // A receive queue that is kept filled.
  struct Queue : Link<Queue> {
    ibv_qp* queue_pair = nullptr;  // Null for the shared queue.
    std::uint32_t depth = 0;
    std::uint32_t room = 0;
    List<Slot> posted;
    Credit::Pool pool;
  };
  struct Slot : Link<Slot> {
    void* context = nullptr;
    ibv_sge piece{};
    Queue* queue = nullptr;
    std::uint64_t serial;  // In the order of posting. Only has_lost_many() sets it.
  };

  // The device does without a shared queue if the NIC refuses one.
  Receives(Nic& nic, ibv_pd* domain);

  // Null if there is none.
  [[nodiscard]] ibv_srq* shared_queue() const noexcept { return shared_handle_.get(); }
  [[nodiscard]] std::uint32_t shared_depth() const noexcept { return shared_.depth; }
  [[nodiscard]] std::uint32_t spare() const noexcept { return shared_.pool.spare; }
  [[nodiscard]] bool has_room_for(std::size_t queue_pairs) const noexcept {
    return !shared_handle_ || spare() + kReserved * queue_pairs <= shared_.depth;
  }
  [[nodiscard]] Queue& shared() noexcept { return shared_; }

  // Buffers are posted several at a time. A queue of a queue pair's own is too short to wait.
  void add(const device::ReceiveRequest& request) {
    Slot& slot = *slots_.make();
    slot.context = request.context;
    slot.piece = {address_of(request.buffer.data()),
                  static_cast<std::uint32_t>(request.buffer.size()),
                  static_cast<std::uint32_t>(request.lkey)};
    stock_.push_back(slot);
    if (++added_ >= kBatch || !shared_handle_) post_all();
  }
  void post_all() noexcept {
    if (!stock_.empty() && !unfilled_.empty()) post_stock();
  }

  // The queue of `queue_pair` is to be kept filled.
  void open(Queue& queue, ibv_qp* queue_pair) noexcept;
  // The queue's queue pair has failed or is going, so the queue gets no more buffers.
  static void stop(Queue& queue) noexcept;
  // Takes back a queue's buffers, once its queue pair is destroyed and its completions are
  // collected.
  void take_back(Queue& queue) noexcept;

  // A queue pair that takes from the shared queue is being destroyed. Broadcom's provider then
  // drops the completion of a message that had begun, and so its buffer.
  void on_teardown() noexcept { audit_.needed = true; }
  [[nodiscard]] bool may_have_lost_any() const noexcept { return audit_.needed; }
  // Whether half of the shared queue's buffers were taken long ago, and have not completed.
  [[nodiscard]] bool has_lost_many(Instant now) noexcept;
  // The shared queue becomes the old one, and gets no more buffers. Returns false if there still is
  // an old one, or if the NIC refuses a new one.
  [[nodiscard]] bool start_new_queue() noexcept;
  // Null if there is none.
  [[nodiscard]] ibv_srq* old_queue() const noexcept { return old_handle_.get(); }
  // Destroys the old queue, once its queue pairs are destroyed and their completions are collected.
  void end_old_queue() noexcept;

  [[nodiscard]] static bool is_receive(std::uint64_t work_id) noexcept {
    return (work_id & 1) == 0;
  }
  void complete(const ibv_wc& work, device::Completion& completion) noexcept;

 private:
  static constexpr std::uint32_t kBatch = 16;

  struct Audit {
    bool needed = false;
    Instant due{};
    std::uint64_t next_serial = 0;
    std::uint64_t taken_below = 0;  // The last audit saw that the NIC had taken these serials.
    std::uint32_t most_posted = 0;
  };

  void post_stock() noexcept;
  [[nodiscard]] SharedQueue make_shared_queue() const noexcept;

  Nic& nic_;
  ibv_pd* domain_;
  Pool<Slot> slots_;
  List<Slot> stock_;
  std::uint32_t added_ = 0;  // Buffers added since the stock was last posted.
  List<Queue> unfilled_;
  Queue shared_;
  SharedQueue shared_handle_;
  Audit audit_;
  // Buffers that were posted to the shared queue before those in `shared_.posted`.
  List<Slot> audited_;
  Queue old_;
  SharedQueue old_handle_;
  std::array<ibv_recv_wr, kBatch> chain_{};
};

}  // namespace roceway::verbs
