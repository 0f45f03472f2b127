#include "device/verbs/queue_pair.h"

#include <algorithm>
#include <cassert>
#include <cerrno>
#include <utility>

#include "device/verbs/device.h"
#include "device/verbs/source_number.h"

namespace roceway::verbs {
namespace {

using device::CompletionStatus;
using device::WorkKind;

constexpr std::uint32_t kSignalEvery = 32;
// A larger send holds a buffer that is worth having back soon.
constexpr std::size_t kLargestUnsignalled = 256;
constexpr int kAddressTries = 3;

constexpr std::uint64_t work_id(std::uint64_t number) noexcept { return number << 2 | 1; }

}  // namespace

CompletionStatus status_of(ibv_wc_status status) noexcept {
  switch (status) {
    case IBV_WC_SUCCESS:
      return CompletionStatus::kOk;
    case IBV_WC_WR_FLUSH_ERR:
      return CompletionStatus::kFlushed;
    case IBV_WC_LOC_LEN_ERR:
      return CompletionStatus::kLocalLength;
    case IBV_WC_LOC_PROT_ERR:
    case IBV_WC_LOC_ACCESS_ERR:
      return CompletionStatus::kLocalProtection;
    case IBV_WC_REM_ACCESS_ERR:
      return CompletionStatus::kRemoteAccess;
    case IBV_WC_REM_INV_REQ_ERR:
    case IBV_WC_LOC_QP_OP_ERR:
      return CompletionStatus::kInvalidRequest;
    case IBV_WC_REM_OP_ERR:
    case IBV_WC_BAD_RESP_ERR:
      return CompletionStatus::kRemoteOperation;
    case IBV_WC_RETRY_EXC_ERR:
    case IBV_WC_RNR_RETRY_EXC_ERR:
      return CompletionStatus::kRetryExceeded;
    default:
      return CompletionStatus::kDeviceError;
  }
}

QueuePair::QueuePair(Device& device, ibv_qp_type type, std::uint32_t send_depth,
                     std::uint32_t receive_depth)
    : device_{device}, counters_{device.nic().options().counters} {
  Nic& nic = device.nic();
  const bool connected = type == IBV_QPT_RC;
  depth_ = std::min(send_depth, nic.limits().max_work - 1);  // One more is for signal_tail().
  max_inline_ = connected ? nic.limits().max_inline : nic.limits().max_inline_datagram;
  signal_every_ = connected ? std::clamp(depth_ / 2, 1U, kSignalEvery) : 1;
  ibv_qp_init_attr wanted{};
  wanted.qp_context = this;
  wanted.send_cq = wanted.recv_cq = device.completion_queue();
  wanted.srq = receive_depth == 0 ? device.receives().shared_queue() : nullptr;
  const std::uint32_t receive_pieces = receive_depth == 0 ? 0 : connected ? 1 : 2;
  const std::uint32_t send_pieces = connected && nic.limits().gathers ? 2 : 1;
  wanted.cap = {depth_ + 1, receive_depth, send_pieces, receive_pieces, max_inline_};
  wanted.qp_type = type;
  if (!nic.is_dead()) create(wanted);
  if (!handle_) {
    const int error = errno;
    nic.read_events();
    if (!nic.is_dead()) nic.refuse("make a queue pair", error);
    // If the failure were reported, the owner would replace the queue pair again and again.
    failure_ = Failure::kReported;
  }
  number_ = handle_ ? handle_->qp_num : device.make_up_number();
  // HiSilicon's provider grants less than it is asked for, and does not fail.
  max_inline_ = std::min(max_inline_, wanted.cap.max_inline_data);
  device.add(*this, kOwnSends + receive_depth);
  own_entries_ = kOwnSends + receive_depth;
}

// Told which requests it will get, mlx5 makes the entries of an RC send queue half as large.
void QueuePair::create(ibv_qp_init_attr& wanted) noexcept {
  if (wanted.qp_type == IBV_QPT_RC) {
    ibv_qp_init_attr_ex precise{};
    precise.qp_context = wanted.qp_context;
    precise.send_cq = precise.recv_cq = wanted.send_cq;
    precise.srq = wanted.srq;
    precise.cap = wanted.cap;
    precise.qp_type = wanted.qp_type;
    precise.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
    precise.pd = device_.thread_domain();
    precise.send_ops_flags = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM |
                             IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM |
                             IBV_QP_EX_WITH_RDMA_READ;
    if (device_.nic().limits().atomics) {
      precise.send_ops_flags |=
          IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP | IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD;
    }
    handle_.reset(ibv_create_qp_ex(device_.nic().context(), &precise));
    if (handle_) {
      wanted.cap = precise.cap;
      extended_ = ibv_qp_to_qp_ex(handle());
      return;
    }
  }
  handle_.reset(ibv_create_qp(device_.thread_domain(), &wanted));
}

void QueuePair::destroy() noexcept {
  // Some drivers throw away the completions of a queue pair that is destroyed.
  device_.collect_all();
  handle_.reset();
  device_.remove(*this, own_entries_);
  device_.return_entries(shared_entries_);
}

void QueuePair::modify(ibv_qp_attr attributes, int mask, const char* what) {
  // The kernel waits a second for the peer's link address, so one lost ARP packet is a timeout.
  int error = handle_ ? ETIMEDOUT : ENODEV;
  for (int tries = 0; tries < kAddressTries && error == ETIMEDOUT; ++tries) {
    error = ibv_modify_qp(handle(), &attributes, IBV_QP_STATE | mask);
  }
  if (error == 0) return;
  device_.nic().forget_gids();
  device_.nic().refuse(what, error);
}

bool QueuePair::stop() noexcept {
  ibv_qp_attr attributes{};
  attributes.qp_state = IBV_QPS_ERR;
  return handle_ && ibv_modify_qp(handle(), &attributes, IBV_QP_STATE) == 0;
}

void QueuePair::enter_error_state() noexcept {
  signal_tail();  // Otherwise the requests that were delivered would never be heard of again.
  failure_ = std::max(failure_, Failure::kUnreported);
  // A NIC that cannot even stop a queue pair will complete nothing either.
  if (!stop()) retire(next_, CompletionStatus::kFlushed);
}

bool QueuePair::take_room() noexcept {
  const std::uint64_t outstanding = next_ - retired_;
  if (outstanding >= depth_) return false;
  // One of the queue pair's own entries is left for signal_tail().
  if (outstanding + 1 < kOwnSends + shared_entries_) return true;
  if (!device_.take_entry()) return false;
  ++shared_entries_;
  return true;
}

inline bool QueuePair::is_to_signal(bool awaited) noexcept {
  if (!awaited && ++unsignalled_ < signal_every_) [[likely]] {
    if (unsignalled_ == 1) device_.watch_tail(*this);
    return false;
  }
  unsignalled_ = 0;
  tail_seen_ = false;
  return true;
}

void QueuePair::post_counted(std::span<ibv_sge> pieces,
                             std::optional<std::uint32_t> immediate) noexcept {
  const std::uint32_t size = pieces[0].length + (pieces.size() > 1 ? pieces[1].length : 0);
  const bool is_inline = size <= max_inline_ && pieces.size() == 1;
  const unsigned flags =
      is_to_signal(size > kLargestUnsignalled || pieces.size() > 1) ? IBV_SEND_SIGNALED : 0;
  const std::uint64_t number = next_++;
  counters_.nic_bytes_sent += size;
  // The ibv_wr_* calls take fewer instructions, which counts only for a short message.
  if (extended_ == nullptr || !immediate || !is_inline) {
    message_work_.wr_id = work_id(number);
    message_work_.sg_list = pieces.data();
    message_work_.num_sge = static_cast<int>(pieces.size());
    message_work_.opcode = immediate ? IBV_WR_SEND_WITH_IMM : IBV_WR_SEND;
    message_work_.imm_data = htobe32(immediate.value_or(0));
    message_work_.send_flags = flags | (is_inline ? IBV_SEND_INLINE : 0);
    hand_over(message_work_);
    return;
  }
  ibv_wr_start(extended_);
  extended_->wr_id = work_id(number);
  extended_->wr_flags = flags | IBV_SEND_INLINE;
  ibv_wr_send_imm(extended_, htobe32(*immediate));
  ibv_wr_set_inline_data(extended_, reinterpret_cast<void*>(pieces[0].addr), size);
  if (ibv_wr_complete(extended_) != 0) [[unlikely]] {
    on_refused(number);
  }
}

void QueuePair::post_immediate(std::uint32_t immediate) noexcept {
  post_own(IBV_WR_SEND_WITH_IMM, immediate);
}

std::size_t QueuePair::post(std::span<const device::SendRequest> requests,
                            const decltype(ibv_send_wr::wr.ud)* datagram) noexcept {
  std::array<ibv_send_wr, kChain> chain;  // NOLINT(*-member-init)
  std::array<ibv_sge, kChain> pieces;     // NOLINT(*-member-init)
  std::size_t taken = 0;
  for (const device::SendRequest& request : requests) {
    if (!take_room()) break;
    const std::size_t link = taken++ % kChain;
    if (link != 0) chain[link - 1].next = &chain[link];
    describe(request, chain[link], pieces[link]);
    if (datagram != nullptr) {
      chain[link].wr.ud = *datagram;
      name_source(chain[link], number_);
    }
    posted_.push_back({next_++, request.context, static_cast<std::uint32_t>(request.buffer.size()),
                       request.kind, request.signalled});
    if (link == kChain - 1) hand_over(chain[0]);
  }
  if (taken % kChain != 0) hand_over(chain[0]);
  if (taken < requests.size()) [[unlikely]] {
    signal_tail();
  }
  return taken;
}

void QueuePair::describe(const device::SendRequest& request, ibv_send_wr& work,
                         ibv_sge& piece) noexcept {
  const auto size = static_cast<std::uint32_t>(request.buffer.size());
  piece = piece_of(request.buffer, request.lkey);
  work.wr_id = work_id(next_);
  work.next = nullptr;
  work.sg_list = &piece;
  work.num_sge = size != 0 ? 1 : 0;  // To some NICs, a piece of length 0 is 2 GiB long.
  work.send_flags = request.fenced ? IBV_SEND_FENCE : 0;
  work.imm_data = htobe32(request.immediate.value_or(0));

  const bool send = request.kind == WorkKind::kSend;
  const auto key = static_cast<std::uint32_t>(request.rkey);
  if (send) [[likely]] {
    work.opcode = request.immediate ? IBV_WR_SEND_WITH_IMM : IBV_WR_SEND;
  } else if (request.kind <= WorkKind::kRead) {
    work.opcode = request.kind == WorkKind::kRead ? IBV_WR_RDMA_READ
                  : request.immediate             ? IBV_WR_RDMA_WRITE_WITH_IMM
                                                  : IBV_WR_RDMA_WRITE;
    work.wr.rdma = {request.remote_address, key};
  } else if (request.kind == WorkKind::kFetchAdd) {
    work.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD;
    work.wr.atomic = {request.remote_address, request.operand, 0, key};
  } else {
    work.opcode = IBV_WR_ATOMIC_CMP_AND_SWP;
    work.wr.atomic = {request.remote_address, request.compare, request.operand, key};
  }
  const bool outbound = request.kind <= WorkKind::kWrite;
  (outbound ? counters_.nic_bytes_sent : counters_.nic_bytes_received) += size;
  // Inline data is copied now, before the read that a fence waits for has brought it.
  if (outbound && size - 1 < max_inline_ && !request.fenced) work.send_flags |= IBV_SEND_INLINE;

  // Nothing but its completion tells that a write or a read is over.
  const bool awaited = request.signalled && (!send || size > kLargestUnsignalled);
  if (is_to_signal(awaited)) work.send_flags |= IBV_SEND_SIGNALED;
}

inline void QueuePair::hand_over(ibv_send_wr& first) noexcept {
  ibv_send_wr* refused = &first;
  if (ibv_post_send(handle(), &first, &refused) != 0) [[unlikely]] {
    on_refused((refused != nullptr ? *refused : first).wr_id >> 2);
  }
}

// The queue had room, so the request is beyond the NIC, or the queue pair has failed. No completion
// will come for it, nor stand for those before it, so all of them fail here.
void QueuePair::on_refused(std::uint64_t culprit) noexcept {
  const bool had_failed = failure_ != Failure::kNone;
  unsignalled_ = 0;
  enter_error_state();
  retire(culprit, CompletionStatus::kFlushed);
  retire(culprit + 1, had_failed ? CompletionStatus::kFlushed : CompletionStatus::kInvalidRequest);
  retire(next_, CompletionStatus::kFlushed);
}

void QueuePair::signal_tail() noexcept {
  if (unsignalled_ == 0) return;
  if (next_ - retired_ >= kOwnSends + shared_entries_ && device_.take_entry()) ++shared_entries_;
  // A write of no bytes needs no key, and the peer's program does not notice it.
  post_own(IBV_WR_RDMA_WRITE, 0);
}

void QueuePair::post_own(ibv_wr_opcode opcode, std::uint32_t immediate) noexcept {
  assert(next_ - retired_ <= depth_);  // The NIC's queue has one place beyond `depth_` for this.
  ibv_send_wr work{};
  work.wr_id = work_id(next_);
  work.opcode = opcode;
  work.imm_data = htobe32(immediate);
  work.send_flags = IBV_SEND_SIGNALED;
  posted_.push_back({.number = next_++, .kind = WorkKind::kFailure});
  unsignalled_ = 0;
  tail_seen_ = false;
  hand_over(work);
}

void QueuePair::on_tail_timer() noexcept {
  if (std::exchange(tail_seen_, true)) signal_tail();
  if (unsignalled_ == 0) List<QueuePair>::remove(*this);
}

void QueuePair::on_completion(const ibv_wc& work) noexcept {
  const std::uint64_t number = work.wr_id >> 2;
  if (number < retired_) return;  // The request has been failed already.
  const bool succeeded = work.status == IBV_WC_SUCCESS;
  retire(succeeded ? number + 1 : number, CompletionStatus::kOk);
  if (succeeded) return;
  failure_ = std::max(failure_, Failure::kUnreported);
  retire(number + 1, status_of(work.status));
}

void QueuePair::retire(std::uint64_t end, CompletionStatus status) noexcept {
  while (retired_ < end) {
    const std::uint64_t other = posted_.empty() ? end : std::min(end, posted_.front().number);
    if (const auto messages = static_cast<std::uint32_t>(other - retired_); messages != 0) {
      retired_ = other;
      if (status == CompletionStatus::kOk) {
        device_.report({nullptr, WorkKind::kAcknowledged, status, Qpn{number_}, messages});
      } else {
        on_failure(status);
      }
      continue;
    }
    const Posted posted = posted_.front();
    posted_.pop_front();
    ++retired_;
    if (posted.kind == WorkKind::kFailure) {
      // The request is from post_own(), and all before it may have been reported as delivered.
      if (status != CompletionStatus::kOk && status != CompletionStatus::kFlushed)
        on_failure(status);
    } else if (posted.reported || status != CompletionStatus::kOk) {
      device_.report({posted.context, posted.kind, status, Qpn{number_}, posted.length});
    }
  }
  const auto needed = static_cast<std::uint32_t>(next_ - std::min(next_, retired_ + kOwnSends - 1));
  if (needed < shared_entries_) {
    device_.return_entries(shared_entries_ - needed);
    shared_entries_ = needed;
  }
}

void QueuePair::on_failure(CompletionStatus status) noexcept {
  if (std::exchange(failure_, Failure::kReported) == Failure::kReported) return;
  device_.report({.kind = WorkKind::kFailure, .status = status, .qpn = Qpn{number_}});
}

}  // namespace roceway::verbs
