#include "test/device/verbs/stand_in/nic.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "test/device/verbs/stand_in/real.h"

namespace roceway::test::stand_in {
namespace {

using namespace std::chrono_literals;

// Broadcom's mask leaves one of these bits, so that the number is of no queue pair.
constexpr std::uint32_t kHighBits = 0x2d'0000;
constexpr std::uint32_t kBroadcomMask = 0x18'ffff;
constexpr std::uint32_t kNobody = 0x0f'fff0;
constexpr auto kFlushTime = 4ms;

std::uint32_t real_number(std::uint32_t number) {
  return (number & kHighBits) == kHighBits ? number ^ kHighBits : number;
}

int modify_really(ibv_qp* handle, ibv_qp_attr* attributes, int mask) {
  return real(ibv_modify_qp, "ibv_modify_qp")(handle, attributes, mask);
}

}  // namespace

Nic::Nic(ibv_context& context, const Profile& its_profile)
    : profile{its_profile}, events{context}, real_{context.ops} {}

void Nic::strike() {
  if (std::exchange(struck_, true) || profile.fault == Fault::kDrops) return;
  for (const auto& [number, queue_pair] : queue_pairs_) {
    ibv_qp* const handle = queue_pair.handle;
    if (!is_dead() && (handle->qp_type != IBV_QPT_RC || handle->state != IBV_QPS_RTS)) continue;
    ibv_qp_attr failed{};
    failed.qp_state = IBV_QPS_ERR;
    modify_really(handle, &failed, IBV_QP_STATE);
    if (!is_dead()) events.raise(IBV_EVENT_QP_FATAL, handle, Time::clock::now());
  }
  if (!is_dead()) return;
  events.raise(IBV_EVENT_DEVICE_FATAL, nullptr, Time::clock::now());
  events.hang_up();
}

void Nic::look_for_cue() {
  if (profile.fault == Fault::kNone || struck_ || Time::clock::now() < next_look_) return;
  next_look_ = Time::clock::now() + 10ms;
  if (access(kCue, F_OK) == 0) strike();
}

ibv_qp* Nic::create_qp(ibv_pd* domain, ibv_qp_init_attr* wanted) {
  const bool datagrams = wanted->qp_type == IBV_QPT_UD;
  const std::uint32_t granted = std::min(wanted->cap.max_inline_data, profile.max_inline);
  const bool too_much =
      granted < wanted->cap.max_inline_data && profile.inlining == Inlining::kRefusesMore;
  errno = datagrams && !profile.datagrams                                         ? EOPNOTSUPP
          : too_much                                                              ? EINVAL
          : datagrams && wanted->cap.max_recv_wr > profile.deepest_datagram_queue ? ENOSPC
                                                                                  : 0;
  ibv_qp* const handle =
      errno == 0 ? real(ibv_create_qp, "ibv_create_qp")(domain, wanted) : nullptr;
  if (handle == nullptr) return nullptr;
  wanted->cap.max_inline_data = granted;
  queue_pairs_[handle->qp_num] = {handle, granted};
  if (datagrams && profile.high_numbers) handle->qp_num |= kHighBits;
  return handle;
}

void Nic::add_extended(ibv_qp* handle, std::uint32_t max_inline) {
  queue_pairs_[handle->qp_num] = {handle, max_inline};
  ++tally.extended_queue_pairs;
}

int Nic::modify_qp(ibv_qp* handle, ibv_qp_attr* attributes, int mask) {
  QueuePair& queue_pair = queue_pairs_.at(real_number(handle->qp_num));
  const bool fails = attributes->qp_state == IBV_QPS_ERR && handle->state != IBV_QPS_ERR;
  if (const int error = modify_really(handle, attributes, mask)) return error;
  if ((mask & IBV_QP_TIMEOUT) != 0) {
    queue_pair.timeout = 4096ns * (1LL << attributes->timeout) * (attributes->retry_cnt + 1);
  }
  if (!fails) return 0;
  const Time now = Time::clock::now();
  queue_pair.retries_end = now;
  for (Withheld& dropped : withheld_) {
    if (dropped.work.qp_num != handle->qp_num) continue;
    dropped.due = now;
    dropped.work.status = IBV_WC_WR_FLUSH_ERR;
  }
  if (handle->srq == nullptr) return 0;
  queue_pair.loses_a_receive = profile.flush == Flush::kLost;
  if (profile.flush == Flush::kLate) {
    queue_pair.flush_end = now + kFlushTime;
    events.raise(IBV_EVENT_QP_LAST_WQE_REACHED, handle, queue_pair.flush_end);
  }
  return 0;
}

int Nic::destroy_qp(ibv_qp* handle) {
  const std::uint32_t number = handle->qp_num;
  events.forget(handle);
  std::erase_if(withheld_, [number](const Withheld& one) { return one.work.qp_num == number; });
  queue_pairs_.erase(real_number(number));
  return real(ibv_destroy_qp, "ibv_destroy_qp")(handle);
}

int Nic::post_send(ibv_qp* handle, ibv_send_wr* first, ibv_send_wr** refused) {
  QueuePair& queue_pair = queue_pairs_.at(real_number(handle->qp_num));
  for (*refused = first; *refused != nullptr && !is_dead(); *refused = (*refused)->next) {
    if (const int error = post_one(queue_pair, **refused)) return error;
  }
  return 0;
}

int Nic::post_one(QueuePair& queue_pair, ibv_send_wr work) {
  ibv_qp* const handle = queue_pair.handle;
  if (!profile.posts_after_failure && handle->state != IBV_QPS_RTS) return EINVAL;
  if (profile.inlining == Inlining::kIgnored) work.send_flags &= ~IBV_SEND_INLINE;
  const bool is_inline = (work.send_flags & IBV_SEND_INLINE) != 0;
  if (is_inline && work.num_sge != 0 && work.sg_list->length > queue_pair.max_inline) return EINVAL;
  const bool drops = struck_ && profile.fault == Fault::kDrops;
  if (handle->qp_type == IBV_QPT_UD) {
    if (is_inline) ++tally.inline_datagrams;
    work.wr.ud.remote_qpn = drops ? kNobody : real_number(work.wr.ud.remote_qpn);
  } else if (drops) {
    const bool is_first = queue_pair.retries_end == Time::max();
    if (is_first) queue_pair.retries_end = Time::clock::now() + queue_pair.timeout;
    ibv_wc failure{};
    failure.wr_id = work.wr_id;
    failure.status = is_first ? IBV_WC_RETRY_EXC_ERR : IBV_WC_WR_FLUSH_ERR;
    failure.qp_num = handle->qp_num;
    withheld_.push_back({queue_pair.retries_end, handle->send_cq, failure});
    return 0;
  }
  work.next = nullptr;
  ibv_send_wr* refused = nullptr;
  return real_.post_send(handle, &work, &refused);
}

int Nic::poll_cq(ibv_cq* queue, int most, ibv_wc* completions) {
  look_for_cue();
  if (is_dead()) return 0;
  int count = 0;
  const Time now = withheld_.empty() ? Time{} : Time::clock::now();
  std::erase_if(withheld_, [&](const Withheld& one) {
    if (count == most || one.queue != queue || one.due > now) return false;
    completions[count++] = one.work;
    return true;
  });
  while (count < most && real_.poll_cq(queue, 1, &completions[count]) == 1) {
    if (pass_on(queue, completions[count])) ++count;
  }
  return count;
}

bool Nic::pass_on(ibv_cq* queue, ibv_wc& work) {
  const auto found = queue_pairs_.find(work.qp_num);
  if (found == queue_pairs_.end()) return true;
  QueuePair& queue_pair = found->second;
  work.qp_num = queue_pair.handle->qp_num;
  if (work.status != IBV_WC_SUCCESS || (work.opcode & IBV_WC_RECV) == 0) return true;
  if (queue_pair.handle->qp_type == IBV_QPT_UD) {
    if (profile.high_numbers) work.src_qp |= kHighBits;
    if (profile.masks_source_numbers) work.src_qp &= kBroadcomMask;
    return true;
  }
  // Soft-RoCE is never caught within a message, so a message that was not polled yet stands for
  // that.
  if (std::exchange(queue_pair.loses_a_receive, false)) return false;
  if (queue_pair.flush_end == Time{} || Time::clock::now() >= queue_pair.flush_end) return true;
  withheld_.push_back({queue_pair.flush_end, queue, work});
  return false;
}

}  // namespace roceway::test::stand_in
