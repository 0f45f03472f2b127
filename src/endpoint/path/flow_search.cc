#include "endpoint/path/flow_search.h"

#include "wire/packet.h"

namespace roceway::endpoint {
namespace {

// Other flows are tried once five pings or so have gone unanswered.
constexpr Duration kSilenceBeforeScan = 50ms;
// However many peers are stopped and use up the rank's budget, a path gets this many scans before
// its timeout.
constexpr int kScansOfEachPath = 2;

}  // namespace

void FlowSearch::scan_flows(Instant now, Path& path, bool urgent) noexcept {
  Path::Validation& validation = path.validation;
  // A path that was validated in vain before gets only two rounds, so its scan cannot wait.
  const Duration wait = urgent || path.backoffs == 0 ? kSilenceBeforeScan : Duration{};
  if (validation.silent == 0 || now < validation.silent_since + wait || !path.carries_datagrams() ||
      !devices_.datagrams(path.device_index).has_spare()) {
    return;
  }
  const bool owed = (validation.passed_in != 0 && validation.passed_in + 1 == validation.rounds) ||
                    now >= validation.scanned + settings_.peer_timeout / (kScansOfEachPath + 1);
  if (!owed && !budget_.take(now, urgent)) return;
  validation.scanned = now;
  for (unsigned i = 0; i < FlowScan::kPings; ++i) {
    const FlowPair flows = path.scan.next();
    if (!devices_.has_flow(path.device_index, flows.out)) continue;
    paths_.send(now, path,
                {.kind = ControlMessage::Kind::kPing,
                 .mtu = wire::kMinMtu,
                 .stamp = stamp_of(now),
                 .reply = ControlMessage::Reply::kTry,
                 .flows = flows},
                flows.out);
  }
}

// The pings on the path's own flow went first, so a peer that was merely slow has answered those by
// now. But a full socket may have dropped those pings. So the path moves only when another flow
// passes again in a later round, which was sent after the peer was seen to read.
FlowSearch::Finding FlowSearch::on_pong(Instant now, Path& path, FlowPair flows,
                                        Instant sent) noexcept {
  Path::Validation& validation = path.validation;
  if (validation.silent == 0 || validation.answered ||
      !devices_.has_flow(path.device_index, flows.out)) {
    return Finding::kNothing;
  }
  if (validation.passed_in == 0) {
    validation.passed_in = validation.rounds;
    validation.passed_at = now;
    return Finding::kCandidate;
  }
  if (sent + kStampUnit < validation.passed_at || validation.passed_in == validation.rounds) {
    return Finding::kNothing;
  }
  validation.passed_in = 0;
  validation.silent = validation.missed = 0;
  validation.silent_since = now;
  validation.peer_flow = flows.back;
  paths_.move(path, flows.out);
  return Finding::kMoved;
}

}  // namespace roceway::endpoint
