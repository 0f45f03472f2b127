#include "device/verbs/queue_pair.h"

#include <algorithm>

#include "device/verbs/device.h"

namespace roceway::verbs {
namespace {

using device::Outcome;
using device::WorkKind;

constexpr std::uint32_t kSignalEvery = 32;
// A larger send holds a buffer that is worth having back soon.
constexpr std::size_t kLargestUnsignalled = 256;
// So that a queue pair can always send, and ask for a completion, whatever the others hold.
constexpr std::uint32_t kOwnSends = 2;
constexpr int kAddressTries = 3;

constexpr std::uint64_t work_id(std::uint64_t number) noexcept { return number << 2 | 1; }

}  // namespace

Outcome outcome_of(ibv_wc_status status) noexcept {
  switch (status) {
    case IBV_WC_SUCCESS:
      return Outcome::kOk;
    case IBV_WC_WR_FLUSH_ERR:
      return Outcome::kFlushed;
    case IBV_WC_LOC_LEN_ERR:
      return Outcome::kLocalLength;
    case IBV_WC_LOC_PROT_ERR:
    case IBV_WC_LOC_ACCESS_ERR:
      return Outcome::kLocalProtection;
    case IBV_WC_REM_ACCESS_ERR:
      return Outcome::kRemoteAccess;
    case IBV_WC_REM_INV_REQ_ERR:
    case IBV_WC_LOC_QP_OP_ERR:
      return Outcome::kInvalidRequest;
    case IBV_WC_REM_OP_ERR:
    case IBV_WC_BAD_RESP_ERR:
      return Outcome::kRemoteOperation;
    case IBV_WC_RETRY_EXC_ERR:
    case IBV_WC_RNR_RETRY_EXC_ERR:
      return Outcome::kRetryExceeded;
    default:
      return Outcome::kDeviceError;
  }
}

QueuePair::QueuePair(Device& device, ibv_qp_type type, std::uint32_t send_depth,
                     std::uint32_t receive_depth)
    : device_{device} {
  const Nic& nic = device.nic();
  const bool connected = type == IBV_QPT_RC;
  depth_ = std::min(send_depth, nic.limits().max_work - 1);  // One more is for signal_tail().
  max_inline_ = connected ? nic.limits().max_inline : 0;
  signal_every_ = connected ? std::clamp(depth_ / 2, 1U, kSignalEvery) : 1;
  ibv_qp_init_attr wanted{};
  wanted.qp_context = this;
  wanted.send_cq = wanted.recv_cq = device.completion_queue();
  wanted.srq = receive_depth == 0 ? device.receives().shared_queue() : nullptr;
  const std::uint32_t receive_pieces = receive_depth == 0 ? 0 : connected ? 1 : 2;
  wanted.cap = {depth_ + 1, receive_depth, 1, receive_pieces, max_inline_};
  wanted.qp_type = type;
  handle_.reset(ibv_create_qp(nic.protection(), &wanted));
  if (!handle_) nic.refuse("make a queue pair", errno);
  number_ = handle_->qp_num;
  device.add(*this, kOwnSends + receive_depth);
  own_entries_ = kOwnSends + receive_depth;
}

void QueuePair::destroy() noexcept {
  // Some drivers throw away the completions of a queue pair that is destroyed.
  device_.collect_all();
  handle_.reset();
  device_.remove(*this, own_entries_ + shared_entries_);
}

void QueuePair::modify(ibv_qp_attr attributes, int mask, const char* what) {
  // The kernel waits a second for the peer's link address, so one lost ARP packet is a timeout.
  int error = ETIMEDOUT;
  for (int tries = 0; tries < kAddressTries && error == ETIMEDOUT; ++tries) {
    error = ibv_modify_qp(handle(), &attributes, IBV_QP_STATE | mask);
  }
  if (error != 0) device_.nic().refuse(what, error);
}

void QueuePair::enter_error_state() noexcept {
  signal_tail();  // Or those that were delivered would never be heard of again.
  failed_ = true;
  ibv_qp_attr attributes{};
  attributes.qp_state = IBV_QPS_ERR;
  // A NIC that cannot even do that will complete nothing either.
  if (ibv_modify_qp(handle(), &attributes, IBV_QP_STATE) == 0) return;
  while (!posted_.empty()) retire(Outcome::kFlushed);
}

std::size_t QueuePair::post(std::span<const device::SendRequest> requests,
                            const decltype(ibv_send_wr::wr.ud)* datagram) noexcept {
  std::array<ibv_send_wr, kChain> chain;  // NOLINT(*-member-init)
  std::array<ibv_sge, kChain> pieces;     // NOLINT(*-member-init)
  std::size_t taken = 0;
  for (const device::SendRequest& request : requests) {
    // One of its own entries is left for signal_tail().
    const bool shares = posted_.size() - shared_entries_ + 1 >= kOwnSends;
    if (posted_.size() >= depth_ || (shares && !device_.take_entry())) break;
    shared_entries_ += shares ? 1 : 0;
    const std::size_t link = taken++ % kChain;
    if (link != 0) chain[link - 1].next = &chain[link];
    describe(request, chain[link], pieces[link]);
    if (datagram != nullptr) chain[link].wr.ud = *datagram;
    posted_.push_back({request.context, static_cast<std::uint32_t>(request.buffer.size()),
                       request.kind, request.signalled, shares});
    if (link == kChain - 1) hand_over(chain[0]);
  }
  if (taken % kChain != 0) hand_over(chain[0]);
  if (taken < requests.size()) [[unlikely]] {
    signal_tail();
  } else if (unsignalled_ != 0) {
    device_.watch_tail(*this);
  }
  return taken;
}

void QueuePair::describe(const device::SendRequest& request, ibv_send_wr& work,
                         ibv_sge& piece) noexcept {
  const auto size = static_cast<std::uint32_t>(request.buffer.size());
  piece = {address_of(request.buffer.data()), size, static_cast<std::uint32_t>(request.lkey)};
  work.wr_id = work_id(retired_ + posted_.size());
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
  Counters& counters = device_.nic().options().counters;
  const bool outbound = request.kind <= WorkKind::kWrite;
  (outbound ? counters.nic_bytes_sent : counters.nic_bytes_received) += size;
  // Inline data is copied now, before the read that a fence waits for has brought it.
  if (outbound && size - 1 < max_inline_ && !request.fenced) work.send_flags |= IBV_SEND_INLINE;

  // Nothing but its completion tells that a write or a read is over.
  const bool awaited = request.signalled && (!send || size > kLargestUnsignalled);
  if (awaited || ++unsignalled_ >= signal_every_) {
    work.send_flags |= IBV_SEND_SIGNALED;
    unsignalled_ = 0;
    tail_seen_ = false;
  }
}

void QueuePair::hand_over(ibv_send_wr& first) noexcept {
  ibv_send_wr* refused = nullptr;
  if (ibv_post_send(handle(), &first, &refused) == 0) [[likely]] {
    return;
  }
  // The queue had room, so the request is beyond the NIC, or the queue pair has failed. No
  // completion will come for it, nor stand for those before it, so all of them fail here.
  const std::uint64_t culprit = (refused != nullptr ? refused : &first)->wr_id >> 2;
  const bool had_failed = failed_;
  unsignalled_ = 0;
  enter_error_state();
  while (!posted_.empty()) {
    retire(retired_ == culprit && !had_failed ? Outcome::kInvalidRequest : Outcome::kFlushed);
  }
}

void QueuePair::signal_tail() noexcept {
  if (std::exchange(unsignalled_, 0) == 0) return;
  // A write of no bytes needs no key, and the peer's program does not notice it.
  ibv_send_wr work{};
  work.wr_id = work_id(retired_ + posted_.size());
  work.opcode = IBV_WR_RDMA_WRITE;
  work.send_flags = IBV_SEND_SIGNALED;
  const bool shares = posted_.size() - shared_entries_ >= kOwnSends && device_.take_entry();
  shared_entries_ += shares ? 1 : 0;
  posted_.push_back({.kind = WorkKind::kFailure, .shares_entry = shares});
  tail_seen_ = false;
  hand_over(work);
}

void QueuePair::on_tail_timer() noexcept {
  if (std::exchange(tail_seen_, true)) signal_tail();
  if (unsignalled_ == 0) List<QueuePair>::remove(*this);
}

void QueuePair::on_completion(const ibv_wc& work) noexcept {
  const std::uint64_t number = work.wr_id >> 2;
  if (number < retired_) return;  // It was given up on.
  while (retired_ < number) retire(Outcome::kOk);
  failed_ = failed_ || work.status != IBV_WC_SUCCESS;
  retire(outcome_of(work.status));
}

void QueuePair::retire(Outcome outcome) noexcept {
  const Posted posted = posted_.front();
  posted_.pop_front();
  ++retired_;
  if (posted.shares_entry) {
    --shared_entries_;
    device_.return_entry();
  }
  if (posted.kind == WorkKind::kFailure) {
    // Nobody posted it, and all before it may have been reported as delivered.
    if (outcome != Outcome::kOk && outcome != Outcome::kFlushed) on_failure(outcome);
  } else if (posted.reported || outcome != Outcome::kOk) {
    device_.report({posted.context, posted.kind, outcome, Qpn{number_}, posted.length});
  }
}

void QueuePair::on_failure(Outcome outcome) noexcept {
  failed_ = true;
  if (std::exchange(failure_reported_, true)) return;
  device_.report({.kind = WorkKind::kFailure, .outcome = outcome, .qpn = Qpn{number_}});
}

}  // namespace roceway::verbs
