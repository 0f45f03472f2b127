#include "protocol/monitor/state_reader.h"

#include <unordered_map>

#include "base/collective_tags.h"
#include "diagnosis/causes.h"
#include "protocol/rma/service.h"

namespace roceway::protocol {
namespace {

using diagnosis::Activity;
using diagnosis::Operation;
using diagnosis::RankState;

static_assert(diagnosis::kAny == kAny);

constexpr std::size_t kMostNearMisses = 4;
// A million messages may be queued, and the program's thread waits for the lock meanwhile.
constexpr std::size_t kMostQueuedLookedAt = 100'000;

}  // namespace

// Each list has a peer once for each kind of operation and each collective, and at most one entry
// too many.
struct StateReader::OpenWaits {
  std::vector<Operation> transfers;
  std::vector<Operation> certain;   // The program is known to be blocked on these.
  std::vector<Operation> blocking;  // The parts of a collective whose call the program is in.
  // The parts of other collectives. Any poll advances them, and that may let other ranks go on.
  std::vector<Operation> background;
  std::vector<Operation> others;

  static void add(std::vector<Operation>& list, const Operation& wait) {
    const auto is_alike = [&wait](const Operation& known) {
      return known.kind == wait.kind && known.peer == wait.peer &&
             (!is_collective_tag(wait.tag) || known.tag == wait.tag);
    };
    if (list.size() <= RankState::kMostListed && std::ranges::none_of(list, is_alike)) {
      list.push_back(wait);
    }
  }
};

std::uint64_t StateReader::tests() const noexcept { return tests_.value() + one_sided_.tests(); }

void StateReader::look_for_moves(Instant now) noexcept {
  const std::uint64_t moves =
      counters_.sends_network.value() + counters_.sends_shared_memory.value() +
      receiver_.posted().ever_added() + counters_.rma_direct.value() + one_sided_.moves();
  if (std::exchange(moves_, moves) != moves) last_move_ = now;
  // A single call that tests makes fewer polls than this.
  constexpr std::uint64_t kFewestPollsOfAWait = 8;
  if (keeper_.polls() - polls_seen_ < kFewestPollsOfAWait) return;
  polls_seen_ = keeper_.polls();
  was_testing_ = std::exchange(tests_seen_, tests()) != tests();
}

void StateReader::sweep(Instant now) noexcept {
  look_for_moves(now);
  const bool has_probed = std::exchange(probes_written_, probes_) != probes_;
  table_.write(now - last_move_, has_probed ? &probe_ : nullptr);
}

diagnosis::Pulse StateReader::pulse() noexcept {
  look_for_moves(clock_.now());
  return {.moves = moves_,
          .polls = keeper_.polls(),
          .tests = tests(),
          .probes = probes_,
          .in_call = keeper_.is_in_call(),
          .last_move = last_move_};
}

StateReader::OpenWaits StateReader::open_waits(bool probing) {
  OpenWaits open;
  const auto add = [&](Operation::Kind kind, const Envelope& envelope, const Peer* peer,
                       std::size_t bytes, bool certain) {
    OpenWaits::add(certain                           ? open.certain
                   : is_blocking_tag(envelope.tag)   ? open.blocking
                   : is_collective_tag(envelope.tag) ? open.background
                                                     : open.others,
                   {kind, 0, world_rank(peers_, peer), envelope.tag, envelope.context, bytes});
    return true;
  };
  if (probing) add(Operation::Kind::kProbe, probe_.pattern, probe_.peer, 0, true);
  std::unordered_map<const Peer*, std::uint32_t> unmatched;
  requests_.visit_receives([&](const Receive& receive) {
    ++unmatched[receive.peer];
    return add(Operation::Kind::kReceive, receive.envelope, receive.peer, receive.payload.size,
               receive.blocking);
  });
  requests_.visit_sends([&](const Send& send) {
    return add(Operation::Kind::kSend, send.envelope, send.peer, send.payload.size,
               send.caller_polls);
  });
  const auto posted_for = [&](const Peer& peer) { return unmatched[&peer]; };
  requests_.visit_transfers(posted_for, [&](const Peer& peer, const Transfers& transfers) {
    if (!transfers.receiving && !transfers.sending) return;
    OpenWaits::add(open.transfers,
                   {.kind = Operation::Kind::kTransfer, .peer = world_rank(peers_, &peer)});
  });
  return open;
}

std::vector<Operation> StateReader::near_misses(const RankState& state) {
  std::vector<std::pair<diagnosis::Miss, Operation>> nearest;
  std::size_t looked_at = 0;
  receiver_.unexpected().visit_while([&](const Message& message) {
    const Operation queued{Operation::Kind::kSend,           0,
                           world_rank(peers_, message.peer), message.envelope.tag,
                           message.envelope.context,         message.size};
    auto miss = diagnosis::Miss::kNone;
    for (const Operation& wait : state.waits) {
      miss = std::min(miss, diagnosis::compare(wait, queued));
    }
    if (miss != diagnosis::Miss::kNone && queued.context < kLowestOwnContext) {
      nearest.emplace(
          std::ranges::upper_bound(nearest, miss, {}, [](const auto& one) { return one.first; }),
          miss, queued);
      if (nearest.size() > kMostNearMisses) nearest.pop_back();
    }
    return ++looked_at < kMostQueuedLookedAt;
  });
  std::vector<Operation> messages;
  messages.reserve(nearest.size());
  for (const auto& [miss, message] : nearest) messages.push_back(message);
  return messages;
}

RankState StateReader::state_since(const diagnosis::Pulse& before, Program program) {
  const diagnosis::Pulse now = pulse();
  const WorkerAddress& address = peers_.own_address();
  RankState state;
  state.rank = rank_of(address.name);
  state.process = {address.host, address.process.pid};
  state.quiet = clock_.now() - now.last_move;
  peers_.for_each([&](const Peer& peer) {
    if (peers_.in_own_job(peer)) {
      state.balance += peer.sending.next_serial() - peer.receiving.next_serial();
    } else if (!peer.liveness.said_goodbye()) {
      state.knows_other_jobs = true;
    }
  });
  const bool polling = now.polls != before.polls || (now.in_call && before.in_call);
  // A program that has lost its core within a test looks as if it were blocked there.
  const bool testing = now.tests != before.tests || (polling && was_testing_);
  OpenWaits open = open_waits(now.probes != before.probes);
  one_sided_.list_waits(open.certain, state.locks);
  if (state.locks.size() > RankState::kMostListed) state.locks.resize(RankState::kMostListed);

  const bool knows_call = !open.certain.empty() || !open.blocking.empty();
  // With threads, one thread that leaves a call ends `in_call` for all.
  const bool blocked =
      knows_call || program.blocker != Blocker::kNone || (now.in_call && !program.has_threads);
  state.activity = now.moves != before.moves ? Activity::kMoving
                   : !polling && !testing    ? Activity::kOutside
                   : testing || !blocked     ? Activity::kTesting
                                             : Activity::kWaiting;
  if (state.activity == Activity::kMoving || state.activity == Activity::kOutside) {
    // The rank's collectives are listed, so that it is not said to be missing from them.
    state.waits = std::move(open.background);
    if (state.waits.size() > RankState::kMostListed) state.waits.pop_back();
    return state;
  }

  if (knows_call && !program.has_threads && !testing) {
    open.others.clear();
    if (!open.certain.empty()) open.blocking.clear();
  } else if (program.blocker == Blocker::kOther || program.blocker == Blocker::kUnknown) {
    return state;  // The program's wait may end without any message.
  }
  // A transfer must not be cut off, as it shows that the wait may end.
  if (!open.transfers.empty()) state.waits.push_back(open.transfers.front());
  for (const auto* const list : {&open.certain, &open.blocking, &open.background, &open.others}) {
    state.waits.insert(state.waits.end() - (open.transfers.empty() ? 0 : 1), list->begin(),
                       list->end());
  }
  state.has_more_waits = state.waits.size() > RankState::kMostListed || open.transfers.size() > 1;
  if (state.waits.size() > RankState::kMostListed) {
    state.waits.erase(state.waits.begin() + RankState::kMostListed - 1, state.waits.end() - 1);
  }
  state.queued = near_misses(state);
  return state;
}

}  // namespace roceway::protocol
