#include "device/verbs/receives.h"

#include <algorithm>
#include <bit>
#include <string>
#include <utility>

#include "base/error.h"
#include "device/verbs/queue_pair.h"

namespace roceway::verbs {
namespace {

// The time between audits is longer than a message waits for a lost packet to be sent again.
constexpr Duration kAuditInterval = 2s;

}  // namespace

Receives::Receives(Nic& nic, ibv_pd* domain) : nic_{nic}, domain_{domain} {
  if (!nic.limits().shared_queue) return;
  const std::size_t wanted = std::bit_ceil(kSpare + kReserved * nic.most_queue_pairs() + 1) - 1;
  shared_.depth = static_cast<std::uint32_t>(std::min<std::size_t>(
      {wanted, nic.limits().max_shared_work, nic.limits().max_completions / 2}));
  shared_handle_ = make_shared_queue();
  if (shared_handle_) {
    shared_.room = shared_.depth;
    shared_.pool.spare = std::min(kSpare, shared_.depth / 2);
    unfilled_.push_back(shared_);
  } else {
    const std::string cause = describe_errno();
    shared_.depth = 0;
    nic.options().log.info(
        host_name() + " does without a shared receive queue, as its NIC refuses one: " + cause);
  }
}

SharedQueue Receives::make_shared_queue() const noexcept {
  ibv_srq_init_attr wanted{};
  wanted.attr.max_wr = shared_.depth;
  wanted.attr.max_sge = 1;
  return SharedQueue{ibv_create_srq(domain_, &wanted)};
}

// A NIC takes buffers in the order of posting, so it has taken all before one that has completed.
bool Receives::has_lost_many(Instant now) noexcept {
  if (!audit_.needed || now < audit_.due) return false;
  audit_.due = now + kAuditInterval;
  std::uint32_t posted = 0;
  std::uint32_t lost = 0;
  // The start of the last serials that follow one another with no gap.
  std::uint64_t run_start = 0;
  std::uint64_t run_end = 0;
  for (const Slot& slot : audited_) {
    ++posted;
    if (slot.serial < audit_.taken_below) ++lost;
    if (slot.serial != run_end) run_start = slot.serial;
    run_end = slot.serial + 1;
  }
  audit_.taken_below = run_end == audit_.next_serial ? run_start : audit_.next_serial;
  for (Slot& slot : shared_.posted) {
    ++posted;
    slot.serial = audit_.next_serial++;
  }
  audited_.append(shared_.posted);
  audit_.most_posted = std::max(audit_.most_posted, posted);
  return lost != 0 && 2 * lost >= audit_.most_posted;
}

bool Receives::start_new_queue() noexcept {
  SharedQueue fresh = old_handle_ ? nullptr : make_shared_queue();
  if (!fresh) return false;
  old_handle_ = std::exchange(shared_handle_, std::move(fresh));
  old_.posted.append(audited_);
  old_.posted.append(shared_.posted);
  for (Slot& slot : old_.posted) slot.queue = &old_;
  shared_.room = shared_.depth;
  unfilled_.enlist(shared_);
  audit_ = {};
  return true;
}

void Receives::end_old_queue() noexcept {
  old_handle_.reset();
  take_back(old_);
}

void Receives::open(Queue& queue, ibv_qp* queue_pair) noexcept {
  queue.queue_pair = queue_pair;
  queue.depth = queue.room = kOwnDepth;
  queue.pool.spare = kOwnDepth - kReserved;
  unfilled_.push_back(queue);
  post_all();
}

void Receives::stop(Queue& queue) noexcept {
  queue.queue_pair = nullptr;
  List<Queue>::remove(queue);
}

void Receives::take_back(Queue& queue) noexcept {
  stock_.append(queue.posted);
  post_all();
}

void Receives::post_stock() noexcept {
  added_ = 0;
  while (!stock_.empty() && !unfilled_.empty()) {
    // The queues are filled in turns, so that when buffers are few each queue gets one.
    Queue& queue = *unfilled_.pop_front();
    const std::uint32_t most = std::min(queue.room, unfilled_.empty() ? kBatch : 1);
    std::uint32_t count = 0;
    for (; count < most && !stock_.empty(); ++count) {
      Slot& slot = *stock_.front();
      slot.queue = &queue;
      queue.posted.push_back(slot);
      chain_[count] = {address_of(&slot), chain_.data() + count + 1, &slot.piece, 1};
    }
    chain_[count - 1].next = nullptr;
    ibv_recv_wr* refused = nullptr;
    const int error = &queue == &shared_
                          ? ibv_post_srq_recv(shared_queue(), chain_.data(), &refused)
                          : ibv_post_recv(queue.queue_pair, chain_.data(), &refused);
    // Only a queue that has failed refuses, and its failure is reported by an event.
    for (; error != 0 && refused != nullptr; refused = refused->next) {
      stock_.push_back(*reinterpret_cast<Slot*>(refused->wr_id));
    }
    queue.room -= count;
    if (queue.room != 0 && error == 0) unfilled_.push_back(queue);
  }
}

void Receives::complete(const ibv_wc& work, device::Completion& completion) noexcept {
  Slot& slot = *reinterpret_cast<Slot*>(work.wr_id);
  Queue& queue = *slot.queue;
  const bool succeeded = work.status == IBV_WC_SUCCESS;
  completion = received(work, slot.context);
  slots_.destroy(&slot);
  ++queue.room;
  if (&queue == &shared_ || (succeeded && queue.queue_pair != nullptr)) {
    unfilled_.enlist(queue);
  } else {
    stop(queue);  // The queue would flush every buffer that it is given.
  }
  if (succeeded) nic_.options().counters.nic_bytes_received += completion.length;
}

}  // namespace roceway::verbs
