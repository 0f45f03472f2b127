#include "protocol/rma/peer_queues.h"

#include <algorithm>
#include <limits>

namespace roceway::protocol::rma {
namespace {

// A target copies what is fetched when the fragment arrives. This bounds its copies for one origin.
constexpr std::size_t kMostDataAwaited = std::size_t{256} << 10;
constexpr std::size_t kLongestHeader = sizeof(Fragment) + sizeof(Run::stride);

}  // namespace

void PeerQueues::add(const WindowControl& control) {
  ++counters_.rma_signals;
  controls_.push_back(control);
  notify_outbox();
}

void PeerQueues::add(Access& access) noexcept {
  ++counters_.rma_in_messages;
  unsent_.push_back(access);
  added_bytes_ += sizeof(Fragment) + access.target.size();
  notify_outbox();
}

void PeerQueues::apply(const Operation& operation, const Run& run, Bytes operand,
                       Fragment::Answer answer) {
  operation.apply(run, operand, [&](Bytes before) {
    if (answer == Fragment::Answer::kData) data_.push(before);
  });
  if (answer == Fragment::Answer::kApplied) ++applied_;
  notify_outbox();
}

bool PeerQueues::on_reply(const Reply& reply, Bytes data) noexcept {
  if (data.size() > data_awaited_) return false;
  data_awaited_ -= data.size();
  while (!data.empty()) {
    Access& access = *(awaiting_data_.empty() ? unsent_ : awaiting_data_).front();
    const std::size_t count = std::min(data.size(), access.result.size());
    access.result.scatter(data.first(count));
    data = data.subspan(count);
    if (access.result.size() == 0) accesses_.close(access);
  }
  for (std::uint32_t i = 0; i < reply.applied; ++i) {
    if (awaiting_applied_.empty()) return false;
    accesses_.close(*awaiting_applied_.front());
  }
  notify_outbox();
  return true;
}

bool PeerQueues::pack(Writer& out) noexcept {
  const auto room = [&] { return peer_.endpoints().max_message - out.size(); };
  for (; !controls_.empty() && room() >= sizeof(WindowControl); controls_.pop_front()) {
    out.raw(controls_.front());
  }
  if ((applied_ != 0 || data_.size() != 0) && room() > sizeof(Reply)) {
    const auto size = static_cast<std::uint16_t>(std::min<std::size_t>(
        {data_.size(), room() - sizeof(Reply), std::numeric_limits<std::uint16_t>::max()}));
    out.raw(Reply{.size = size, .applied = std::exchange(applied_, 0)});
    data_.pop(out.take(size));
  }
  while (may_pack(unsent_.front()) && room() >= kLongestHeader + Access::kLargestCopy) {
    pack_fragment(*unsent_.front(), out, room() - kLongestHeader);
  }
  added_bytes_ = 0;
  return has_output();
}

bool PeerQueues::may_pack(const Access* access) const noexcept {
  return access != nullptr &&
         (!access->fetches || data_awaited_ + ByteQueue::kBlockSize <= kMostDataAwaited);
}

void PeerQueues::pack_fragment(Access& access, Writer& out, std::size_t room) noexcept {
  const Operation operation{access.op, access.element};
  std::size_t most = access.op == Op::kNone ? kMostDataAwaited : room;
  if (access.fetches) most = std::min(most, kMostDataAwaited - data_awaited_);
  const Run run = operation.take(access.target, most);
  const bool last = access.target.size() == 0;
  out.raw(Fragment{.op = access.op,
                   .element = access.element,
                   .answer = access.fetches ? Fragment::Answer::kData
                             : last         ? Fragment::Answer::kApplied
                                            : Fragment::Answer::kNone,
                   .window = access.window,
                   .address = run.block(0),
                   .length = static_cast<std::uint32_t>(run.length),
                   .count = static_cast<std::uint32_t>(run.count)});
  if (run.count > 1) out.raw(run.stride);
  access.operand.gather(out.take(operation.operand_size(run.size())));
  if (access.fetches) data_awaited_ += run.size();
  if (!last) return;
  (access.fetches ? awaiting_data_ : awaiting_applied_).push_back(access);
  if (!access.fetches) accesses_.give_back(access);
}

bool PeerQueues::has_output() const noexcept {
  return !controls_.empty() || applied_ != 0 || data_.size() != 0 || may_pack(unsent_.front());
}

void PeerQueues::notify_outbox() noexcept {
  if (!peer_.failed() && has_output()) outbox_.add_rma(peer_);
}

}  // namespace roceway::protocol::rma
