#include "protocol/traffic_log.h"

#include <algorithm>

namespace roceway::protocol {

// The space-saving algorithm, among the few rows that a peer may have: a newcomer takes the
// lightest and inherits its weight. So a peer that is heavier than the crowd keeps its row.
TrafficLog::PeerRow& TrafficLog::find_row(const Peer& peer) noexcept {
  constexpr std::size_t kChoices = 8;
  constexpr std::size_t kStep = 37;  // Neighbours in a grid of ranks do not share their choices.
  const auto weight = [this](std::size_t i) { return inherited_[i] + rows_[i].weight(); };
  const std::size_t home = rank_of(peer.card.name) % kPeers;
  std::size_t lightest = home;
  for (std::size_t choice = 0; choice < kChoices; ++choice) {
    const std::size_t i = (home + choice * kStep) % kPeers;
    if (rows_[i].peer.load(std::memory_order_relaxed) == &peer) return rows_[i];
    if (weight(i) < weight(lightest)) lightest = i;
  }
  inherited_[lightest] = weight(lightest);
  PeerRow& row = rows_[lightest];
  evicted_bytes_ += row.bytes.value();
  row.messages.set(0);
  row.bytes.set(0);
  row.waited.set(0);
  row.peer.store(&peer, std::memory_order_release);
  return row;
}

std::uint64_t TrafficLog::bytes() const noexcept {
  std::uint64_t sum = evicted_bytes_.value();
  for (const PeerRow& row : rows_) sum += row.bytes.value();
  return sum;
}

std::span<const TrafficLog::Operation> TrafficLog::last_operations(
    std::span<Operation, kLastOperations> last) const noexcept {
  constexpr int kAttempts = 8;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const std::uint64_t end = operations();
    const std::size_t count = std::min<std::uint64_t>(end, kLastOperations);
    for (std::size_t i = 0; i < count; ++i) {
      const Entry& entry = entries_[(end - count + i) % kEntries];
      last[i] = {entry.kind, entry.peer, entry.context, entry.tag, entry.bytes};
    }
    if (operations() - end < kEntries - kLastOperations) return last.first(count);
  }
  return {};
}

}  // namespace roceway::protocol
