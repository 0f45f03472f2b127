#include "endpoint/send/rdma_issuer.h"

#include <algorithm>
#include <array>

namespace roceway::endpoint {
namespace {

using Kind = Operation::Kind;

constexpr std::size_t kLongestChain = 16;

device::SendRequest request_for(Operation& operation, const Lane& lane) noexcept {
  static_assert(static_cast<int>(Kind::kRead) == static_cast<int>(device::WorkKind::kRead));
  const Registration* const registration = operation.registration;
  // A NIC does not count the writes that it serves, so after a failover a write that the target has
  // seen would be repeated. Immediate data gives the target a completion to count.
  const bool counted = operation.kind == Kind::kWrite && lane.on_nic();
  return {.context = &operation,
          .kind = static_cast<device::WorkKind>(operation.kind),
          .buffer = operation.local,
          .lkey = registration != nullptr ? registration->regions[lane.device_index].lkey
                                          : device::Lkey{},
          .rkey = operation.key[lane.peer_device_index()],
          .remote_address = operation.remote_address,
          .immediate = counted ? std::optional{0U} : std::nullopt};
}

}  // namespace

bool RdmaIssuer::is_to_be_striped(const Operation& operation) const noexcept {
  if (active_.stripe_count < 2 || !operation.is_transfer() || operation.buffer != nullptr) {
    return false;
  }
  // An operation that was begun on the primary lane must go on there.
  return operation.is_cleared() ? operation.striped : operation.local.size() >= kSmallestStriped;
}

bool RdmaIssuer::runs_over_nics(bool striped) const noexcept {
  const auto joins_nics = [](const Lane* lane) {
    return lane != nullptr && lane->on_nic() && lane->peer_device_index() != kEngineIndex;
  };
  return striped ? std::ranges::all_of(active_.striped(), joins_nics)
                 : joins_nics(messages_.primary());
}

bool RdmaIssuer::may_join_chain(const Operation& operation) const noexcept {
  return !operation.has_started() && !operation.striped && !operation.cancelled &&
         operation.is_transfer() && messages_.has_reached(operation) &&
         !is_to_be_striped(operation) && !operation.needs_nics() &&
         ordering_.may_start(operation, false, true, operations_);
}

bool RdmaIssuer::post_chain(Operation& first) noexcept {
  Lane& lane = *messages_.primary();
  chain_.clear();
  Operation* next = &first;
  do {
    chain_.push_back(request_for(*next, lane));
    next = operations_.after(*next);
  } while (next != nullptr && chain_.size() < kLongestChain && may_join_chain(*next));
  const std::size_t taken = lane.queue_pair()->post_send(chain_);
  for (const device::SendRequest& request : std::span{chain_}.first(taken)) {
    ordering_.on_posted(*static_cast<Operation*>(request.context), lane, messages_.next_number());
  }
  return taken == chain_.size();
}

bool RdmaIssuer::post_stripes(Operation& operation) noexcept {
  const Instant now = env_.host.now();
  const std::size_t count = active_.stripe_count;
  std::array<Rate*, kMostStripes> rates{};
  std::array<std::size_t, kMostStripes> shares{};
  for (std::size_t i = 0; i < count; ++i) rates[i] = &active_.stripes[i]->rate;
  divide(now, operation.local.size(), std::span{rates}.first(count), shares);
  for (std::size_t i = 0; i < count; ++i) {
    if (shares[i] == 0) continue;
    Lane& lane = *active_.stripes[i];
    operation.striped = true;
    Operation& part = operations_.split(operation, shares[i]);
    const device::SendRequest request = request_for(part, lane);
    if (lane.queue_pair()->post_send({&request, 1}) == 0) return false;
    ordering_.on_posted(part, lane, messages_.next_number());
    lane.rate.on_posted(now, shares[i]);
    if (&lane != messages_.primary()) env_.counters.bytes_striped += shares[i];
    if (part.kind == Kind::kWrite) lane.queue_pair()->request_ack();
  }
  return operation.has_started();
}

}  // namespace roceway::endpoint
