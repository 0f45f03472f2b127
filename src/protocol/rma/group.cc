#include "protocol/rma/group.h"

#include <cassert>

namespace roceway::protocol::rma {

Member& Group::meet(int other) {
  if (Member* const member = find(other)) [[likely]] {
    return *member;
  }
  lock_.unlock();
  Peer& peer = members_.peer(other);
  lock_.lock();
  return meet(other, issuer_.queues_to(peer));
}

Member& Group::meet(int other, PeerQueues& queues) {
  if (Member* const member = find(other)) return *member;
  Member& member = known_.add(std::make_unique<Member>(other, queues, open_));
  link(member);
  return member;
}

void Group::link(Member& member) noexcept {
  const auto found = neighbours_.find(member.rank);
  if (found != neighbours_.end() && found->second.mapped()) member.on_mapped(found->second);
  if (allows_unlocked_calls()) {
    targets_[member.rank].member.store(&member, std::memory_order_release);
  }
}

void Group::link_neighbours() {
  for (Member* const member : known()) link(*member);
}

void Group::on_all_mapped(bool threads) {
  assert(std::ssize(neighbours_) == size_);
  all_mapped_ = true;
  if (threads) return;
  targets_ = std::vector<Target>(size_);
  unlocked_targets_ = size_;
  for (const auto& [other, neighbour] : neighbours_) targets_[other].mapping = neighbour.mapping();
  link_neighbours();
}

}  // namespace roceway::protocol::rma
