#include "protocol/mailboxes.h"

namespace roceway::protocol {

std::optional<record::Control> Mailboxes::offer(Peer& peer, Random& random) {
  if (own_.memory().empty() && !own_.allocate(kMostIncoming * sizeof(Ring), random.next())) {
    return std::nullopt;
  }
  const SegmentName& name = own_.name();
  const std::size_t index = incoming_.size();
  if (name.token == 0 || index == kMostIncoming) return std::nullopt;
  incoming_.push_back({ring_in(own_, index)});
  senders_.push_back(&peer);
  peer.mailbox_in = static_cast<std::uint8_t>(incoming_.size());
  return record::Control{.kind = record::Kind::kMailbox,
                         .index = static_cast<std::uint16_t>(index),
                         .first = static_cast<std::uint32_t>(name.process),
                         .second = static_cast<std::uint32_t>(name.descriptor),
                         .size = name.token};
}

bool Mailboxes::on_offer(Peer& peer, const record::Control& offer) {
  if (offer.index >= kMostIncoming || peer.mailbox_out != 0) return false;
  if (!peer.channel.local || outgoing_.size() == kMostOutgoing) return true;
  Segment& segment = attached_.emplace_back();
  segment.attach(
      {offer.size, static_cast<std::int32_t>(offer.first), static_cast<std::int32_t>(offer.second)},
      kMostIncoming * sizeof(Ring));
  if (segment.memory().empty()) return true;
  outgoing_.push_back({ring_in(segment, offer.index)});
  peer.mailbox_out = static_cast<std::uint8_t>(outgoing_.size());
  return true;
}

}  // namespace roceway::protocol
