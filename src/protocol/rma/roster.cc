#include "protocol/rma/roster.h"

namespace roceway::protocol::rma {
namespace {

constexpr std::size_t kMostOpenAccesses = 4096;

}  // namespace

Member& Roster::meet(int other) {
  if (Member* const member = find(other)) [[likely]] {
    return *member;
  }
  service.lock.unlock();
  Peer& peer = members_.peer(other);
  service.lock.lock();
  return meet(other, service.circuit_to(peer));
}

Member& Roster::meet(int other, Circuit& circuit) {
  if (Member* const member = find(other)) return *member;
  Member& member = known_.add(std::make_unique<Member>(other, circuit, open));
  link(member);
  return member;
}

void Roster::link(Member& member) noexcept {
  const auto found = neighbours.find(member.rank);
  if (found != neighbours.end() && found->second.mapped()) member.neighbour = &found->second;
  if (allows_unlocked_calls())
    targets_[member.rank].member.store(&member, std::memory_order_release);
}

void Roster::allow_unlocked_calls() {
  targets_ = std::vector<Target>(size);
  unlocked_targets_ = size;
  for (const auto& [other, neighbour] : neighbours) targets_[other].mapping = neighbour.mapping();
  for (Member* const member : known()) link(*member);
}

void Roster::catch_up() noexcept {
  calls_until_poll_ = all_mapped ? kCallsPerPollInMemory : kCallsPerPoll;
  do {
    poll();
  } while (open.count > kMostOpenAccesses);
}

bool Roster::has_died(int other) const {
  if (const Member* const member = find(other)) {
    const Peer& peer = member->backlog.circuit.peer();
    if (peer.channel.local) return service.ledger.ifaces.has_ended(peer.card.name);
  }
  const auto found = neighbours.find(other);
  return found != neighbours.end() && found->second.process != 0 &&
         LocalProcess{found->second.process}.has_ended();
}

void Roster::report_death(int other, const char* when) noexcept {
  service.ledger.peers.fatal("rank " + std::to_string(other) + " of a window has died " + when +
                             "; look for its own error message, or for the out-of-memory killer " +
                             "in the host's log");
}

// By dissemination: in each round, a rank hears of twice as many others.
void Roster::barrier() {
  in_barrier = true;
  for (std::uint32_t round = 0; std::int64_t{1} << round < size; ++round) {
    const std::int64_t distance = std::int64_t{1} << round;
    send(meet(static_cast<int>((rank + distance) % size)),
         {.what = Signal::What::kArrived, .round = round});
    wait(meet(static_cast<int>((rank - distance + size) % size)),
         [&] { return arrivals_[round] != 0; });
    --arrivals_[round];
  }
  in_barrier = false;
}

bool Roster::on_arrived(std::uint32_t round) noexcept {
  if (round >= arrivals_.size()) return false;
  ++arrivals_[round];
  return true;
}

}  // namespace roceway::protocol::rma
