#include "protocol/rma/group.h"

namespace roceway::protocol::rma {
namespace {

constexpr std::size_t kMostOpenAccesses = 4096;

}  // namespace

Member& Group::meet(int other) {
  if (Member* const member = find(other)) [[likely]] {
    return *member;
  }
  service.lock.unlock();
  Peer& peer = members_.peer(other);
  service.lock.lock();
  return meet(other, service.queues_to(peer));
}

Member& Group::meet(int other, PeerQueues& queues) {
  if (Member* const member = find(other)) return *member;
  Member& member = known_.add(std::make_unique<Member>(other, queues, open));
  link(member);
  return member;
}

void Group::link(Member& member) noexcept {
  const auto found = neighbours.find(member.rank);
  if (found != neighbours.end() && found->second.mapped()) member.neighbour = &found->second;
  if (allows_unlocked_calls())
    targets_[member.rank].member.store(&member, std::memory_order_release);
}

void Group::allow_unlocked_calls() {
  targets_ = std::vector<Target>(size);
  unlocked_targets_ = size;
  for (const auto& [other, neighbour] : neighbours) targets_[other].mapping = neighbour.mapping();
  for (Member* const member : known()) link(*member);
}

void Group::catch_up() noexcept {
  calls_until_poll_ = all_mapped ? kCallsPerPollInMemory : kCallsPerPoll;
  do {
    poll();
  } while (open.count > kMostOpenAccesses);
}

bool Group::has_died(int other) const {
  if (const Member* const member = find(other)) {
    const Peer& peer = member->backlog.queues.peer();
    if (peer.endpoints.local) return service.ledger.ifaces.has_ended(peer.card.name);
  }
  const auto found = neighbours.find(other);
  return found != neighbours.end() && found->second.process != 0 &&
         LocalProcess{found->second.process}.has_ended();
}

void Group::report_death(int other, const char* when) noexcept {
  service.ledger.peers.fatal("rank " + std::to_string(other) + " of a window has died " + when +
                             "; look for its own error message, or for the out-of-memory killer " +
                             "in the host's log");
}

// By dissemination: in each round, a rank hears of twice as many others.
void Group::barrier() {
  in_barrier = true;
  for (std::uint32_t round = 0; std::int64_t{1} << round < size; ++round) {
    const std::int64_t distance = std::int64_t{1} << round;
    send(meet(static_cast<int>((rank + distance) % size)),
         {.what = WindowControl::What::kArrived, .round = round});
    wait(meet(static_cast<int>((rank - distance + size) % size)),
         [&] { return arrivals_[round] != 0; });
    --arrivals_[round];
  }
  in_barrier = false;
}

bool Group::on_arrived(std::uint32_t round) noexcept {
  if (round >= arrivals_.size()) return false;
  ++arrivals_[round];
  return true;
}

}  // namespace roceway::protocol::rma
