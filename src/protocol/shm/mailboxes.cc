#include "protocol/shm/mailboxes.h"

#include <algorithm>

namespace roceway::protocol {
namespace {

// The index of the first free end. An end is added if none is free.
template <typename End>
std::size_t find_free(std::vector<End>& ends) {
  const auto index =
      static_cast<std::size_t>(std::ranges::find(ends, nullptr, &End::ring) - ends.begin());
  if (index == ends.size()) ends.emplace_back();
  return index;
}

}  // namespace

std::optional<record::Control> Mailboxes::offer(Peer& peer, Random& random) {
  if (own_.memory().empty() && !own_.allocate(kMostIncoming * sizeof(Ring), random.next())) {
    return std::nullopt;
  }
  const SegmentName& name = own_.name();
  const std::size_t index = find_free(incoming_);
  if (name.token == 0 || index == kMostIncoming) return std::nullopt;
  incoming_[index] = {ring_in(own_, index)};
  senders_.push_back(&peer);
  peer.mailbox_in.assign(index);
  return record::Control{.kind = record::Kind::kMailbox,
                         .index = static_cast<std::uint16_t>(index),
                         .first = static_cast<std::uint32_t>(name.process),
                         .second = static_cast<std::uint32_t>(name.descriptor),
                         .size = name.token};
}

bool Mailboxes::on_offer(Peer& peer, const record::Control& offer) {
  if (offer.index >= kMostIncoming || peer.mailbox_out.is_assigned()) return false;
  const std::size_t index = find_free(outgoing_);
  if (!peer.endpoints().local || index == kMostOutgoing) return true;
  auto segment = std::make_unique<Segment>();
  segment->attach(
      {offer.size, static_cast<std::int32_t>(offer.first), static_cast<std::int32_t>(offer.second)},
      kMostIncoming * sizeof(Ring));
  if (segment->memory().empty()) return true;
  outgoing_[index] = {.ring = ring_in(*segment, offer.index), .segment = std::move(segment)};
  peer.mailbox_out.assign(index);
  return true;
}

void Mailboxes::release(Peer& peer) noexcept {
  if (peer.mailbox_out.is_assigned()) outgoing_[peer.mailbox_out.release()] = {};
  if (!peer.mailbox_in.is_assigned()) return;
  Ring& ring = *std::exchange(incoming_[peer.mailbox_in.release()], {}).ring;
  ring.taken = 0;
  for (Slot& slot : ring.slots) slot.number = 0;
  std::erase(senders_, &peer);
}

}  // namespace roceway::protocol
