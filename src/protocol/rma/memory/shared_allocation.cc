#include "protocol/rma/memory/shared_allocation.h"

#include <algorithm>
#include <functional>

namespace roceway::protocol::rma {

bool SharedAllocation::allocate(std::size_t size, Random& random) {
  const bool shared = group_.size() > 1 && own_address_.shares_memory();
  own_ = &group_.neighbour(group_.rank());
  return own_->segment.allocate(sizeof(SharedState) + size, shared ? random.next() : 0);
}

Allocation SharedAllocation::describe() const noexcept {
  return {group_.own_entry(),
          static_cast<std::uint32_t>(std::hash<std::string>{}(own_address_.host)),
          own_address_.socket.network, own_->segment.name()};
}

void SharedAllocation::share(std::span<const Allocation> all, bool threads) {
  const Allocation& own = all[group_.rank()];
  for (int rank = 0; rank < group_.size(); ++rank) {
    const Allocation& other = all[rank];
    if (rank == group_.rank() || other.segment.token == 0) continue;
    // A container may have a host name of its own. As for messages, the launcher then has the say.
    const bool shares_network = own.network != 0 && other.network == own.network;
    if (other.host == own.host || (shares_network && group_.meet(rank).peer().is_on_same_host())) {
      map_neighbour(rank, other);
    }
  }
  while (!asked_.empty()) {
    const auto [token, rank] = *asked_.begin();
    waiter_.wait(group_.meet(rank), [this, key = token] { return !asked_.contains(key); });
  }
  group_.link_neighbours();

  const auto all_are_mapped_and = [this](const auto& test) {
    return std::ranges::count_if(group_.neighbours(), [&](const auto& one) {
             return one.second.mapped() && test(one.second.state());
           }) == group_.size();
  };
  own_->state().maps_all = all_are_mapped_and([](const SharedState& /*state*/) { return true; });
  barrier_.wait();
  if (all_are_mapped_and([](const SharedState& state) { return state.maps_all.load(); })) {
    group_.on_all_mapped(threads);
  }
  own_->segment.withdraw_name();
}

// Where /proc does not lead to the rank's memory, the rank is asked for the file.
void SharedAllocation::map_neighbour(int rank, const Allocation& allocation) {
  Neighbour& neighbour = group_.neighbour(rank);
  neighbour.entry = allocation.entry;
  if (!Segment::has_mappings_to_spare()) return;
  neighbour.segment.attach(allocation.segment, sizeof(SharedState) + allocation.entry.region.size);
  if (neighbour.mapped()) {
    neighbour.process = allocation.segment.process;
    return;
  }
  const Peer& peer = group_.meet(rank).peer();
  if (!peer.endpoints().local || peer.failed()) return;
  const LocalAddress& to = ifaces_.socket_of(peer.id.name);
  if (ifaces_.socket().address().reaches(to) &&
      ifaces_.socket().post(to, {LocalSocket::Kind::kAskSegment, allocation.segment.token})) {
    asked_.emplace(allocation.segment.token, rank);
  }
}

bool SharedAllocation::on_datagram(const LocalSocket::Datagram& datagram,
                                   const Descriptor& file) noexcept {
  if (datagram.kind == LocalSocket::Kind::kAskSegment) {
    if (own_ == nullptr || own_->segment.name().token != datagram.token) return false;
    LocalSocket& socket = ifaces_.socket();
    const LocalSocket::Datagram answer{LocalSocket::Kind::kSegment, datagram.token};
    // The other rank waits for an answer, so one goes even if the file cannot.
    if (!socket.post(datagram.sender, answer, own_->segment.file().get())) {
      socket.post(datagram.sender, answer);
    }
    return true;
  }
  const auto asked = asked_.extract(datagram.token);
  if (asked.empty()) return false;
  Neighbour& neighbour = group_.neighbour(asked.mapped());
  neighbour.segment.attach(file, sizeof(SharedState) + neighbour.entry.region.size);
  return true;
}

}  // namespace roceway::protocol::rma
