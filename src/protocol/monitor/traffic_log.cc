#include "protocol/monitor/traffic_log.h"

#include <algorithm>
#include <bit>

namespace roceway::protocol {

namespace {

std::size_t size_class(std::uint64_t bytes) noexcept { return std::bit_width(bytes | 1) - 1; }

bool is_output(const TrafficLog::Operation& operation) noexcept {
  return operation.kind != TrafficLog::Kind::kReceive && operation.peer != nullptr;
}

}  // namespace

inline TrafficLog::Operation TrafficLog::Run::operation() const noexcept {
  const std::uint64_t first = bytes_and_kind.value();
  const std::uint64_t second = tag_and_context.value();
  return {static_cast<Kind>(first % (1 << kKindBits)), peer, static_cast<std::uint32_t>(second),
          static_cast<std::int32_t>(second >> 32), first >> kKindBits};
}

void TrafficLog::start_run(const Peer* peer, std::uint64_t bytes_and_kind,
                           std::uint64_t tag_and_context) noexcept {
  const Run& closed = *open_run_;
  const std::uint64_t count = closed_runs_.load(std::memory_order_relaxed) + 1;
  Run& run = runs_[count % kRuns];
  run.peer.store(peer, std::memory_order_release);
  run.bytes_and_kind.set(bytes_and_kind);
  run.tag_and_context.set(tag_and_context);
  run.length.set(1);
  open_run_ = &run;
  closed_runs_.store(count, std::memory_order_release);
  const Operation operation = closed.operation();
  if (!is_output(operation)) return;
  const std::uint64_t length = closed.length.value();
  sizes_[size_class(operation.bytes)] += length;
  Row& row = row_of(*operation.peer);
  row.messages += length;
  row.bytes += length * operation.bytes;
}

// The space-saving algorithm, among the few rows that a peer may have: a newcomer takes the
// lightest and inherits its weight. So a peer that is heavier than the crowd keeps its row.
TrafficLog::Row& TrafficLog::find_row(const Peer& peer) noexcept {
  constexpr std::size_t kChoices = 8;
  constexpr std::size_t kStep = 37;  // Neighbours in a grid of ranks do not share their choices.
  const auto weight = [this](std::size_t i) { return inherited_[i] + rows_[i].totals().weight(); };
  const std::size_t home = rank_of(peer.id.name) % kPeers;
  std::size_t lightest = home;
  for (std::size_t choice = 0; choice < kChoices; ++choice) {
    const std::size_t i = (home + choice * kStep) % kPeers;
    if (rows_[i].peer.load(std::memory_order_relaxed) == &peer) return rows_[i];
    if (weight(i) < weight(lightest)) lightest = i;
  }
  inherited_[lightest] = weight(lightest);
  Row& row = rows_[lightest];
  evicted_bytes_ += row.bytes.value();
  row.messages.set(0);
  row.bytes.set(0);
  row.waited.set(0);
  row.peer.store(&peer, std::memory_order_release);
  return row;
}

TrafficLog::Totals TrafficLog::closed_totals() const {
  Totals totals;
  std::ranges::transform(sizes_, totals.sizes.begin(), &Counter::value);
  totals.bytes = evicted_bytes_.value();
  for (const Row& row : rows_) {
    const PeerTotals of_peer = row.totals();
    if (of_peer.peer != nullptr) totals.peers.push_back(of_peer);
    totals.bytes += of_peer.bytes;
  }
  return totals;
}

TrafficLog::Totals TrafficLog::totals() const {
  const auto [closed, length] = position();
  const Operation open = runs_[closed % kRuns].operation();
  Totals totals = closed_totals();
  // If the open run has ended meanwhile, a second reading has it, and lacks only the newest few.
  if (closed_runs_ != closed) return closed_totals();
  if (!is_output(open)) return totals;
  auto of_peer = std::ranges::find(totals.peers, open.peer, &PeerTotals::peer);
  if (of_peer == totals.peers.end()) of_peer = totals.peers.insert(of_peer, {open.peer});
  of_peer->messages += length;
  of_peer->bytes += length * open.bytes;
  totals.bytes += length * open.bytes;
  totals.sizes[size_class(open.bytes)] += length;
  return totals;
}

std::pair<std::uint64_t, std::uint64_t> TrafficLog::position() const noexcept {
  const std::uint64_t closed = closed_runs_;
  return {closed, runs_[closed % kRuns].length.value()};
}

std::vector<TrafficLog::Operation> TrafficLog::last_operations() const {
  constexpr int kAttempts = 8;
  std::vector<Operation> last;
  last.reserve(kLastOperations);
  for (int attempt = 0; attempt < kAttempts; ++attempt, last.clear()) {
    const std::uint64_t end = closed_runs_;
    for (std::uint64_t number = end; number != 0 && last.size() < kLastOperations; --number) {
      const Run& run = runs_[number % kRuns];
      const std::uint64_t room = kLastOperations - last.size();
      last.insert(last.end(), std::min(run.length.value(), room), run.operation());
    }
    if (closed_runs_ - end < kRuns - kLastOperations) break;
  }
  return last;
}

}  // namespace roceway::protocol
