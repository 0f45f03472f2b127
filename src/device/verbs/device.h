// A device on a NIC: one completion queue, and the receives that its RC queue pairs share.
#pragma once

#include <array>
#include <unordered_map>

#include "base/containers/ring.h"
#include "device/verbs/nic.h"
#include "device/verbs/rc_queue_pair.h"
#include "device/verbs/receives.h"
#include "device/verbs/thread_domain.h"

namespace roceway::verbs {

class Device final : public device::Device, public Link<Device> {
 public:
  // Throws Error.
  explicit Device(Nic& nic);

  [[nodiscard]] device::Capabilities capabilities() const noexcept override;
  [[nodiscard]] device::Domain& domain() noexcept override { return nic_; }
  [[nodiscard]] std::uint16_t port() const noexcept override;
  [[nodiscard]] std::unique_ptr<device::RcQueuePair> create_rc(std::size_t send_depth) override;
  [[nodiscard]] std::unique_ptr<device::UdQueuePair> create_ud(Qkey qkey) override;
  [[nodiscard]] bool post_receive(const device::ReceiveRequest& request) noexcept override {
    receives_.add(request);
    if (!owing_.empty()) [[unlikely]] {
      grant_credit();
    }
    return true;
  }
  [[nodiscard]] std::size_t poll(Instant now,
                                 std::span<device::Completion> completions) noexcept override;
  void add_wakeups(Wakeups& wakeups) noexcept override;
  void add_event_wakeups(Wakeups& wakeups) noexcept override;
  void on_event() noexcept override;

  // The rest is for the device's queue pairs.
  [[nodiscard]] Nic& nic() const noexcept { return nic_; }
  [[nodiscard]] ibv_pd* thread_domain() const noexcept { return threads_.get(); }
  [[nodiscard]] ibv_cq* completion_queue() const noexcept { return queue_.get(); }
  [[nodiscard]] Receives& receives() noexcept { return receives_; }
  void report(const device::Completion& completion) { done_.push_back(completion); }
  // Keeps `entries` of the completion queue for the queue pair alone. Throws Error.
  void add(QueuePair& queue_pair, std::uint32_t entries);
  // Forgets a queue pair whose handle has been destroyed.
  void remove(QueuePair& queue_pair, std::uint32_t entries) noexcept;
  // A number for a queue pair of a dead NIC, which gives out none.
  [[nodiscard]] std::uint32_t make_up_number() noexcept;
  // Takes all that is in the completion queue, for later polls.
  void collect_all() noexcept;
  // A failure completes every request, so each must have its place in the completion queue. These
  // two calls are for a queue pair's requests beyond its own entries.
  [[nodiscard]] bool take_entry() noexcept {
    if (spare_entries_ == 0) return false;
    --spare_entries_;
    return true;
  }
  void return_entries(std::uint32_t count) noexcept { spare_entries_ += count; }
  // The queue pair's latest requests will bring no completion unless more follow.
  void watch_tail(QueuePair& queue_pair) noexcept { tails_.enlist(queue_pair); }
  // The queue pair's peer is running out of credit.
  void add_owing(RcQueuePair& queue_pair) noexcept { owing_.enlist(queue_pair); }
  // Fails and stops every queue pair, as the NIC is dead.
  void stop_all() noexcept;

 private:
  void fail_all() noexcept;
  // Gives the shared receive queue up for a new one, and fails the queue pairs that take from it.
  void renew_shared_queue() noexcept;
  [[nodiscard]] bool is_used(const ibv_srq* shared_queue) const noexcept;
  void complete_receive(const ibv_wc& work, device::Completion& completion) noexcept;
  void grant_credit() noexcept;
  // Hands on the completions in `works`, and returns their number.
  std::size_t collect(std::span<const ibv_wc> works) noexcept;
  [[nodiscard]] std::span<const ibv_wc> read_queue() noexcept;
  [[nodiscard]] QueuePair* find(std::uint32_t number) noexcept;
  [[gnu::cold]] void do_housekeeping(Instant now) noexcept;

  Nic& nic_;
  ThreadDomain threads_;
  Channel channel_;
  CompletionQueue queue_;
  // What is free of the completion queue. Sends in flight cannot take what new queue pairs need.
  std::uint32_t spare_entries_ = 0;
  std::uint32_t entries_for_queue_pairs_ = 0;
  std::uint32_t made_up_number_ = 0xff'ffff;
  Receives receives_;
  std::unordered_map<std::uint32_t, QueuePair*> queue_pairs_;
  QueuePair* last_found_ = nullptr;
  List<QueuePair> tails_;
  List<RcQueuePair> owing_;
  std::array<ibv_wc, 16> collected_{};
  Ring<device::Completion> done_;
  Instant next_housekeeping_{};
  bool woken_ = false;
  bool events_watched_ = false;
};

}  // namespace roceway::verbs
