#include "protocol/housekeeping.h"

#include <algorithm>
#include <utility>

#include "protocol/rma/service.h"

namespace roceway::protocol {
namespace {

// Soon enough to name a dead peer before the launcher ends the job.
constexpr Duration kShortestSweepInterval = 200ms;
// A large job sweeps less often, since all of its ranks may be checking on the same one.
constexpr Duration kSweepIntervalPerRank = 2ms;
constexpr Duration kLongestSweepInterval = 2s;

}  // namespace

Housekeeping::Housekeeping(Ifaces& ifaces, Peers& peers, Mailboxes& mailboxes, Outbox& outbox,
                           CreditManager& credit_manager, Receiver& receiver,
                           rma::Service& one_sided, StateReader& state_reader,
                           std::size_t job_size) noexcept
    : ifaces_{ifaces},
      peers_{peers},
      mailboxes_{mailboxes},
      outbox_{outbox},
      credit_manager_{credit_manager},
      receiver_{receiver},
      one_sided_{one_sided},
      state_reader_{state_reader},
      sweep_interval_{std::clamp<Duration>(job_size * kSweepIntervalPerRank, kShortestSweepInterval,
                                           kLongestSweepInterval)} {}

void Housekeeping::sweep(Instant now) noexcept {
  one_sided_.sweep();
  peers_.sweep(now,
               std::exchange(probed_any_source_, false) || receiver_.posted().has_any_source());
  state_reader_.sweep(now);
  while (Peer* const peer = peers_.poll_departed()) mailboxes_.release(*peer);
  ifaces_.rings().drop_finished();
  credit_manager_.sweep();
  receiver_.sweep();
  outbox_.flush_all();
}

bool Housekeeping::needs_sweeps() const noexcept {
  return peers_.needs_sweeps() || receiver_.posted().has_any_source() ||
         state_reader_.needs_sweeps();
}

bool Housekeeping::poll_local_socket(Instant now) noexcept {
  const auto on_datagram = [this](const LocalSocket::Datagram& datagram, const Descriptor& file) {
    if (datagram.kind == LocalSocket::Kind::kRing) return ifaces_.rings().on_ring(file);
    if (datagram.kind != LocalSocket::Kind::kWake) one_sided_.on_datagram(datagram, file);
    return true;
  };
  if (!ifaces_.socket().poll(now, on_datagram)) {
    peers_.fatal(
        "it cannot map the shared memory of another rank; likely it is out of file descriptors or "
        "memory, so see ulimit -n, ulimit -v and vm.max_map_count");
  }
  // A new ring is read at once, or a sweep could find its sender gone before its goodbye is read.
  return ifaces_.rings().progress() != 0;
}

}  // namespace roceway::protocol
