#include "device/engine/rc/requester/send_queue.h"

#include <cassert>
#include <utility>

namespace roceway::engine {

using device::CompletionStatus;
using device::WorkKind;
using wire::Opcode;

SendQueue::SendQueue(const QueuePairAttributes& attributes, Psn first, const KeyTable& keys,
                     Ring<device::Completion>& completions) noexcept
    : keys_{keys},
      completions_{completions},
      local_{attributes.local},
      remote_{attributes.remote},
      mtu_{attributes.mtu},
      unacked_{PacketNumber{kMask24} + 1 + first.value()},  // With room below it for old PSNs.
      next_{unacked_},
      highest_{unacked_},
      end_{unacked_} {}

void SendQueue::post(const device::SendRequest& request, bool is_message) {
  const CompletionStatus fault = check(request);
  const std::uint32_t packets =
      fault == CompletionStatus::kOk ? packet_count(request.buffer.size(), mtu_) : 1;
  works_.push_back({request, fault, is_message, end_, end_ + packets, charge_posted_});
  end_ += packets;
  if (request.kind == WorkKind::kSend) ++unsent_;
  if (!works_.back().fetches() && fault == CompletionStatus::kOk) {
    charge_posted_ += charge_of_message(request.buffer.size(), mtu_);
  }
}

CompletionStatus SendQueue::check(const device::SendRequest& request) const noexcept {
  const bool atomic = request.kind > WorkKind::kRead;
  if (request.kind > WorkKind::kFetchAdd) return CompletionStatus::kInvalidRequest;
  if (request.buffer.size() > kMaxMessage || (atomic && request.buffer.size() != 8)) {
    return CompletionStatus::kLocalLength;
  }
  const auto access =
      request.kind >= WorkKind::kRead ? device::Access::kLocalWrite : device::Access::kNone;
  return keys_.covers(request.lkey, request.buffer, access) ? CompletionStatus::kOk
                                                            : CompletionStatus::kLocalProtection;
}

void SendQueue::make_packet(const Work& work, PacketNumber first, Bytes data,
                            wire::Packet& packet) const noexcept {
  const device::SendRequest& request = work.request;
  packet = {.destination = remote_,
            .psn = Psn{first},
            .rkey = request.rkey,
            .address = request.remote_address};
  if (work.fetches()) {
    packet.opcode = request.kind == WorkKind::kRead       ? Opcode::kReadRequest
                    : request.kind == WorkKind::kFetchAdd ? Opcode::kFetchAdd
                                                          : Opcode::kCompareSwap;
    packet.ack_request = true;
    packet.address += (first - work.first) * mtu_;
    packet.length = static_cast<std::uint32_t>(data.size());
    packet.swap_or_add = request.operand;
    packet.compare = request.compare;
  } else {
    packet.opcode = wire::request_opcode(
        request.kind == WorkKind::kWrite ? Opcode::kWriteFirst : Opcode::kSendFirst,
        first == work.first, first + 1 == work.end, request.immediate.has_value());
    packet.length = static_cast<std::uint32_t>(request.buffer.size());
    packet.immediate = request.immediate.value_or(0);
    packet.payload = data;
  }
}

void SendQueue::on_sent(Instant now, PacketNumber count) noexcept {
  Work& work = works_[cursor_];
  const bool again = next_ < highest_;
  next_ += count;
  assert(next_ <= work.end);
  highest_ = std::max(highest_, next_);
  if (next_ != work.end) return;
  work.sent = again ? Instant{} : now;
  if (!again && work.request.kind == WorkKind::kSend) --unsent_;
  ++cursor_;
}

void SendQueue::acknowledge(PacketNumber unacked) {
  assert(unacked_ <= unacked && unacked <= oldest().end);
  unacked_ = unacked;
  next_ = std::max(next_, unacked);  // What was taken for lost may only have been late.
  if (unacked == oldest().end) complete_oldest(CompletionStatus::kOk);
}

void SendQueue::rewind() noexcept {
  next_ = unacked_;
  cursor_ = 0;
}

void SendQueue::fail(CompletionStatus status) {
  if (state_ == State::kReady) state_ = State::kError;
  while (!works_.empty()) complete_oldest(std::exchange(status, CompletionStatus::kFlushed));
  unacked_ = highest_ = end_;
  unsent_ = 0;
  rewind();
}

void SendQueue::complete_oldest(CompletionStatus status) {
  const device::SendRequest& request = oldest().request;
  if (!oldest().is_message) {
    if (request.signalled || status != CompletionStatus::kOk) {
      completions_.push_back({request.context, request.kind, status, local_,
                              static_cast<std::uint32_t>(request.buffer.size())});
    }
  } else if (status != CompletionStatus::kOk) {
    if (std::exchange(state_, State::kErrorReported) != State::kErrorReported) {
      completions_.push_back({nullptr, WorkKind::kFailure, status, local_});
    }
  } else if (!completions_.empty() && completions_.back().kind == WorkKind::kAcknowledged &&
             completions_.back().qpn == local_) {
    ++completions_.back().length;
  } else {
    completions_.push_back({nullptr, WorkKind::kAcknowledged, status, local_, 1});
  }
  works_.pop_front();
  if (cursor_ != 0) --cursor_;
}

const SendQueue::Work& SendQueue::work_of(PacketNumber packet) const noexcept {
  std::size_t low = 0;
  for (std::size_t high = cursor_; low < high && packet >= works_[low].end;) {
    const std::size_t middle = (low + high) / 2;
    if (packet >= works_[middle].end) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return works_[low];
}

}  // namespace roceway::engine
