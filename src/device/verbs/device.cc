#include "device/verbs/device.h"

#include <algorithm>
#include <bit>
#include <string>

#include "base/error.h"
#include "device/verbs/rc_queue_pair.h"
#include "device/verbs/ud_queue_pair.h"
#include "wire/packet.h"

namespace roceway::verbs {
namespace {

// Entries of the completion queue for the sends in flight of all queue pairs.
constexpr std::uint32_t kEntriesForSends = 4096;
// Twice this is the longest that a send's completion waits for later sends to bring it.
constexpr Duration kHousekeepingInterval = 10ms;

// The queue is made large enough at once. Most providers cannot resize one, and Broadcom's frees
// the live queue when the kernel refuses.
std::uint32_t completion_entries(const Nic& nic, std::uint32_t shared_receives) noexcept {
  const std::size_t each = QueuePair::kOwnSends + (shared_receives == 0 ? Receives::kOwnDepth : 0);
  const std::size_t wanted = shared_receives + kEntriesForSends +
                             nic.capabilities().datagram_receives + 2 * QueuePair::kOwnSends +
                             nic.most_queue_pairs() * each;
  return static_cast<std::uint32_t>(
      std::min<std::size_t>(std::bit_ceil(wanted + 1) - 1, nic.limits().max_completions));
}

}  // namespace

Device::Device(Nic& nic) : nic_{nic}, threads_{nic.protection()}, receives_{nic, threads_.get()} {
  channel_.reset(ibv_create_comp_channel(nic.context()));
  if (!channel_) nic.refuse("make a completion channel", errno);
  make_non_blocking(channel_->fd);
  const std::uint32_t entries = completion_entries(nic, receives_.shared_depth());
  queue_.reset(ibv_create_cq(nic.context(), static_cast<int>(entries), nullptr, channel_.get(), 0));
  if (!queue_) nic.refuse("make a completion queue", errno);
  const std::uint32_t rest = entries - receives_.shared_depth();
  spare_entries_ = std::min(kEntriesForSends, rest / 2);
  entries_for_queue_pairs_ = rest - spare_entries_;
}

device::Capabilities Device::capabilities() const noexcept {
  device::Capabilities own = nic_.capabilities();
  own.shared_receives = receives_.spare();
  own.own_receives = own.shared_receives != 0 ? Receives::kReserved : Receives::kOwnDepth;
  return own;
}

std::uint16_t Device::port() const noexcept { return wire::kRocePort; }

std::unique_ptr<device::RcQueuePair> Device::create_rc(std::size_t send_depth) {
  // While no queue pair takes from the shared queue, a new one disturbs nothing.
  if (receives_.may_have_lost_any() && !is_used(receives_.shared_queue())) renew_shared_queue();
  if (!receives_.has_room_for(queue_pairs_.size() + 1)) {
    throw Error{
        "its shared receive queue of " + std::to_string(receives_.shared_depth()) +
        " entries has no room for more than " + std::to_string(queue_pairs_.size()) +
        " queue pairs; it grows with ROCEWAY_RC_PEERS, as far as ulimit -l and the NIC allow"};
  }
  return std::make_unique<RcQueuePair>(*this, static_cast<std::uint32_t>(send_depth));
}

std::unique_ptr<device::UdQueuePair> Device::create_ud(Qkey qkey) {
  if (!nic_.limits().datagrams) throw Error{"it has no UD queue pairs"};
  return std::make_unique<UdQueuePair>(*this, qkey);
}

void Device::add(QueuePair& queue_pair, std::uint32_t entries) {
  if (entries_for_queue_pairs_ < entries) {
    throw Error{
        "its completion queue of " + std::to_string(queue_->cqe) +
        " entries has no room for more than " + std::to_string(queue_pairs_.size()) +
        " queue pairs; it grows with ROCEWAY_RC_PEERS, as far as ulimit -l and the NIC allow"};
  }
  entries_for_queue_pairs_ -= entries;
  queue_pairs_[queue_pair.number()] = &queue_pair;
}

void Device::remove(QueuePair& queue_pair, std::uint32_t entries) noexcept {
  // The queue pair's number may be given out again, so none of its completions must stay in the
  // completion queue.
  queue_pairs_.erase(queue_pair.number());
  last_found_ = nullptr;
  collect_all();
  entries_for_queue_pairs_ += entries;
  if (receives_.old_queue() != nullptr && !is_used(receives_.old_queue()))
    receives_.end_old_queue();
}

std::uint32_t Device::make_up_number() noexcept {
  do {
    --made_up_number_;
  } while (queue_pairs_.contains(made_up_number_));
  return made_up_number_;
}

bool Device::is_used(const ibv_srq* shared_queue) const noexcept {
  return std::ranges::any_of(
      queue_pairs_, [&](const auto& each) { return each.second->takes_from(shared_queue); });
}

// Nothing tells which buffers are lost and which are still being filled. They are all free for
// certain only once their queue is destroyed.
void Device::renew_shared_queue() noexcept {
  if (!receives_.start_new_queue()) return;
  if (!is_used(receives_.old_queue())) {
    receives_.end_old_queue();
    return;
  }
  nic_.options().log.info(
      host_name() +
      " reconnects the queue pairs of a NIC that has lost half of its receive buffers");
  for (const auto& [number, queue_pair] : queue_pairs_) {
    if (queue_pair->takes_from(receives_.old_queue()))
      queue_pair->on_failure(device::CompletionStatus::kFlushed);
  }
}

void Device::collect_all() noexcept {
  while (collect(read_queue()) != 0) {
  }
}

QueuePair* Device::find(std::uint32_t number) noexcept {
  if (last_found_ == nullptr || last_found_->number() != number) [[unlikely]] {
    const auto found = queue_pairs_.find(number);
    last_found_ = found != queue_pairs_.end() ? found->second : nullptr;
  }
  return last_found_;
}

inline std::span<const ibv_wc> Device::read_queue() noexcept {
  const int count =
      ibv_poll_cq(queue_.get(), static_cast<int>(collected_.size()), collected_.data());
  if (count < 0) [[unlikely]] {
    fail_all();
    return {};
  }
  return std::span{collected_}.first(static_cast<std::size_t>(count));
}

inline void Device::complete_receive(const ibv_wc& work, device::Completion& completion) noexcept {
  receives_.complete(work, completion);
  // Only an RC queue pair takes from the device's shared receives.
  if (auto* const queue_pair = static_cast<RcQueuePair*>(find(work.qp_num))) {
    queue_pair->on_receive(completion);
  }
}

void Device::grant_credit() noexcept {
  receives_.post_all();
  for (RcQueuePair& queue_pair : owing_) queue_pair.grant_credit();
}

std::size_t Device::collect(std::span<const ibv_wc> works) noexcept {
  for (const ibv_wc& work : works) {
    // A failed completion has no opcode, so the ID tells whether it is a receive's.
    if (Receives::is_receive(work.wr_id)) {
      device::Completion completion;
      complete_receive(work, completion);
      report(completion);
    } else if (QueuePair* const queue_pair = find(work.qp_num)) {
      queue_pair->on_completion(work);
    }
  }
  return works.size();
}

std::size_t Device::poll(Instant now, std::span<device::Completion> completions) noexcept {
  std::size_t count = 0;
  if (!owing_.empty()) [[unlikely]] {
    grant_credit();
  }
  if (done_.empty()) [[likely]] {
    const std::span works = read_queue();
    if (works.empty()) receives_.post_all();
    // A receive is one completion, so the receives at the front need not pass through `done_`.
    const std::size_t most = std::min(works.size(), completions.size());
    for (; count < most && Receives::is_receive(works[count].wr_id); ++count) {
      complete_receive(works[count], completions[count]);
    }
    if (count != works.size()) collect(works.subspan(count));
  }
  if (now >= next_housekeeping_ || woken_) [[unlikely]] {
    do_housekeeping(now);
  }
  return done_.empty() ? count : count + done_.take(completions.subspan(count));
}

void Device::do_housekeeping(Instant now) noexcept {
  if (std::exchange(woken_, false) || !events_watched_) nic_.read_events();
  if (now < next_housekeeping_) return;
  next_housekeeping_ = now + kHousekeepingInterval;
  for (QueuePair& queue_pair : tails_) queue_pair.on_tail_timer();
  if (receives_.has_lost_many(now)) renew_shared_queue();
}

void Device::add_wakeups(Wakeups& wakeups) noexcept {
  woken_ = true;
  // The descriptors of a NIC that was removed are ready for ever.
  if (nic_.is_dead()) {
    if (!done_.empty()) wakeups.at_once();
    return;
  }
  ibv_cq* notified = nullptr;
  for (void* context = nullptr; ibv_get_cq_event(channel_.get(), &notified, &context) == 0;) {
    ibv_ack_cq_events(notified, 1);
  }
  receives_.post_all();
  // A completion that came before this request for a notice brings none.
  if (ibv_req_notify_cq(queue_.get(), 0) != 0) wakeups.at(next_housekeeping_);
  grant_credit();
  if (collect(read_queue()) != 0 || !done_.empty()) wakeups.at_once();
  wakeups.when_readable(channel_->fd);
  wakeups.when_readable(nic_.context()->async_fd);
  if (!tails_.empty()) wakeups.at(next_housekeeping_);
}

void Device::add_event_wakeups(Wakeups& wakeups) noexcept {
  events_watched_ = true;
  if (!nic_.is_dead()) wakeups.when_readable(nic_.context()->async_fd);
}

void Device::on_event() noexcept {
  events_watched_ = false;
  nic_.read_events();
}

void Device::stop_all() noexcept {
  fail_all();
  // If the NIC still serves peers, it would refuse the keys that it is given from now on.
  for (const auto& [number, queue_pair] : queue_pairs_) static_cast<void>(queue_pair->stop());
}

void Device::fail_all() noexcept {
  for (const auto& [number, queue_pair] : queue_pairs_) {
    queue_pair->on_failure(device::CompletionStatus::kDeviceError);
  }
}

}  // namespace roceway::verbs
