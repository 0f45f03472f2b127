#include "device/verbs/rc_queue_pair.h"

#include <algorithm>
#include <bit>

#include "device/verbs/device.h"

namespace roceway::verbs {
namespace {

// Seven retries would make Soft-RoCE try for ever, and a path that carries no RoCE would be a
// silent hang.
constexpr std::uint8_t kRetries = 6;
constexpr std::uint8_t kRnrRetryForEver = 7;
constexpr std::uint8_t kMinRnrTimer = 8;   // 160 microseconds.
constexpr Duration kTimeoutUnit = 4096ns;  // By the specification.

// The NIC's timeout is kTimeoutUnit times two to the power that this returns. It is the longest
// with which all retries fit `timeout`, up to about a second, which is what a lost last packet then
// costs.
std::uint8_t timeout_code(Duration timeout) noexcept {
  const auto units = static_cast<std::uint64_t>(timeout / (kRetries + 1) / kTimeoutUnit);
  return static_cast<std::uint8_t>(std::clamp<std::uint64_t>(std::bit_width(units), 9, 19) - 1);
}

}  // namespace

RcQueuePair::RcQueuePair(Device& on, std::uint32_t send_depth)
    : QueuePair{on, IBV_QPT_RC, send_depth,
                on.receives().shared_queue() != nullptr ? 0 : Receives::kOwnDepth},
      first_psn_{on.nic().options().random.next()} {}

RcQueuePair::~RcQueuePair() {
  end_credit();
  Receives::stop(own_receives_);
  if (state_ != State::kNew && handle()->srq != nullptr) {
    if (state_ == State::kAborted) owner().nic().await_last_receive(*this);
    if (takes_from(owner().receives().shared_queue())) owner().receives().on_teardown();
  }
  destroy();
  owner().receives().take_back(own_receives_);
}

device::QueuePairInfo RcQueuePair::info() const noexcept {
  return {Qpn{number()}, first_psn_, owner().nic().limits().reads_served, 0};
}

void RcQueuePair::connect(const device::RcParameters& parameters) {
  Nic& nic = owner().nic();
  ibv_qp_attr attributes{};
  attributes.qp_state = IBV_QPS_INIT;
  attributes.port_num = nic.port();
  attributes.qp_access_flags = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE |
                               (nic.limits().atomics ? IBV_ACCESS_REMOTE_ATOMIC : 0);
  modify(attributes, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS, "start a queue pair");
  if (handle()->srq == nullptr) {
    owner().receives().open(own_receives_, handle());
  } else {
    receives_ = &owner().receives().shared();
  }
  owner().receives().post_all();

  attributes.qp_state = IBV_QPS_RTR;
  attributes.ah_attr = nic.address(parameters.path, parameters.version);
  attributes.path_mtu = static_cast<ibv_mtu>(std::countr_zero(parameters.mtu) - 7);
  attributes.dest_qp_num = static_cast<std::uint32_t>(parameters.remote.qpn);
  attributes.rq_psn = parameters.remote.first_psn.value();
  attributes.max_dest_rd_atomic = nic.limits().reads_served;
  attributes.min_rnr_timer = kMinRnrTimer;
  modify(attributes,
         IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
             IBV_QP_MIN_RNR_TIMER,
         "find the peer's address on its link (is there a route through this interface?)");
  state_ = State::kConnected;

  attributes.qp_state = IBV_QPS_RTS;
  attributes.sq_psn = first_psn_.value();
  attributes.timeout = timeout_code(parameters.timeout);
  attributes.retry_cnt = kRetries;
  attributes.rnr_retry = kRnrRetryForEver;
  attributes.max_rd_atomic =
      std::clamp<std::uint8_t>(parameters.remote.max_reads, 1, nic.limits().reads_started);
  modify(attributes,
         IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
             IBV_QP_MAX_QP_RD_ATOMIC,
         "make a queue pair ready to send");
  uses_credit_ = parameters.credit;
  if (uses_credit_) credit_.emplace(receives_->pool, Receives::kReserved);
}

std::size_t RcQueuePair::post_send(std::span<const device::SendRequest> requests) noexcept {
  if (!credit_) return post(requests);
  const auto takes_a_receive = [](const device::SendRequest& request) {
    return request.kind == device::WorkKind::kSend || request.immediate;
  };
  std::size_t count = 0;
  for (std::uint32_t left = credit_->for_requests(); count < requests.size(); ++count) {
    if (takes_a_receive(requests[count]) && left-- == 0) break;
  }
  awaits_credit_ = awaits_credit_ || count < requests.size();
  const std::span taken = requests.first(post(requests.first(count)));
  credit_->spend(static_cast<std::uint32_t>(std::ranges::count_if(taken, takes_a_receive)));
  return taken.size();
}

void RcQueuePair::on_receive(device::Completion& completion) noexcept {
  if (completion.status != device::CompletionStatus::kOk) return;
  if (completion.length == 0 && completion.kind == device::WorkKind::kReceive && uses_credit_)
      [[unlikely]] {
    completion.kind = device::WorkKind::kReceiveOfCredit;
  }
  if (!credit_) return;
  credit_->on_receive(completion.immediate.value_or(0));
  if (credit_->is_owed()) [[unlikely]] {
    owner().add_owing(*this);
  }
  if (awaits_credit_ && credit_->for_requests() != 0) [[unlikely]] {
    awaits_credit_ = false;
    owner().report({.kind = device::WorkKind::kAcknowledged, .qpn = Qpn{number()}});
  }
}

void RcQueuePair::grant_credit() noexcept {
  if (credit_->is_owed()) credit_->resize_window();
  if (credit_->is_owed() && credit_->may_grant_alone(posted_receives())) {
    if (take_room()) {
      post_immediate(spend_and_grant());
    } else {
      signal_tail();
    }
  }
  if (!credit_->is_owed()) List<RcQueuePair>::remove(*this);
}

void RcQueuePair::end_credit() noexcept {
  credit_.reset();
  List<RcQueuePair>::remove(*this);
}

void RcQueuePair::abort() noexcept {
  end_credit();
  Receives::stop(own_receives_);
  enter_error_state();
  if (state_ == State::kConnected) state_ = State::kAborted;
}

}  // namespace roceway::verbs
