#include "diagnosis/inquiry.h"

#include <utility>

namespace roceway::diagnosis {
namespace {

// Each child costs a connection, and each level a handshake. This gives four levels for 65,000
// ranks.
constexpr std::uint64_t kFanOut = 16;
// A rank that waits in MPI polls within this time, even on a crowded host.
constexpr Duration kObservation = 250ms;
// To go round a child that is only slow costs a few messages, so this timeout can be short.
constexpr Duration kChildTimeout = 750ms;
// The root ends the inquiry when no answer has come for so long.
constexpr Duration kRootTimeout = 2s;

// A note starts with its kind, the query's serial number, purpose and quiet time, and the route.
enum class Note : std::uint8_t {
  kQuery,   // The end of the receiver's range follows.
  kAnswer,  // A state follows.
};

template <typename Query>
std::vector<std::byte> begin_note(Note kind, const Query& query) {
  std::vector<std::byte> note;
  append(note, kind);
  append(note, query.serial);
  append(note, query.purpose);
  append(note, query.quiet.count());
  append_list(note, query.route);
  return note;
}

}  // namespace

Inquiry::Inquiry(OwnRank& own, std::uint32_t rank, std::uint32_t job_size, Listener listener)
    : own_{own}, rank_{rank}, job_size_{job_size}, listener_{std::move(listener)} {}

void Inquiry::start(Instant now, Purpose purpose, Duration quiet) {
  const Query query{++serial_, purpose, quiet, {}};
  gather_ = {query, JobState(job_size_), job_size_, Duration::max(), now + kRootTimeout};
  for (std::uint32_t rank = 0; rank < job_size_; ++rank) gather_->job[rank].rank = rank;
  handle_query(now, query, 0, job_size_);
}

std::optional<Inquiry::Purpose> Inquiry::running() const noexcept {
  return gather_ ? std::optional{gather_->query.purpose} : std::nullopt;
}

void Inquiry::handle_query(Instant now, const Query& query, std::uint32_t begin,
                           std::uint32_t end) {
  const Pulse pulse = own_.pulse();
  if (query.purpose == Purpose::kReported) moves_when_reported_ = pulse.moves;
  const Duration quiet = now - pulse.last_move + kObservation;
  observations_.push_back({query, pulse, now + kObservation});
  // This rank has moved, and the root ends the inquiry on hearing that.
  if (quiet < query.quiet) return;
  Query onward = query;
  onward.route.push_back(rank_);
  delegate(now, onward, begin, rank_);
  delegate(now, onward, rank_ + 1, end);
}

void Inquiry::delegate(Instant now, const Query& query, std::uint32_t begin, std::uint32_t end) {
  const std::uint64_t count = end - begin;
  const std::uint64_t parts = std::min(count, kFanOut);
  for (std::uint64_t part = 0; part < parts; ++part) {
    const Child& child = children_.emplace_back(
        Child{query, static_cast<std::uint32_t>(begin + count * part / parts),
              static_cast<std::uint32_t>(begin + count * (part + 1) / parts), now + kChildTimeout});
    std::vector<std::byte> note = begin_note(Note::kQuery, query);
    append(note, child.end);
    own_.send(child.rank, std::move(note));
  }
}

void Inquiry::on_note(Instant now, Bytes note) {
  Reader in{note};
  const auto kind = in.raw<Note>();
  Query query;
  query.serial = in.raw<std::uint32_t>();
  query.purpose = in.raw<Purpose>();
  query.quiet = Duration{in.raw<Duration::rep>()};
  read_list(in, query.route);
  if (query.route.empty() || std::ranges::max(query.route) >= job_size_) return;
  if (kind == Note::kQuery) {
    const auto end = in.raw<std::uint32_t>();
    if (!in.ok() || end <= rank_ || end > job_size_) return;
    listener_(now, query.purpose, query.route.front());
    handle_query(now, query, rank_, end);
    return;
  }
  std::optional<RankState> state = decode_rank(in, job_size_);
  if (!state || query.route.back() != rank_) return;
  std::erase_if(children_, [&](const Child& child) {
    return child.rank == state->rank && child.query.serial == query.serial &&
           child.query.route == query.route;
  });
  query.route.pop_back();
  pass_up(now, std::move(query), std::move(*state));
}

void Inquiry::pass_up(Instant now, Query query, RankState state) {
  if (!query.route.empty()) {
    std::vector<std::byte> note = begin_note(Note::kAnswer, query);
    encode(state, note);
    own_.send(query.route.back(), std::move(note));
    return;
  }
  if (!gather_ || gather_->query.serial != query.serial) return;
  RankState& known = gather_->job[state.rank];
  if (known.activity != Activity::kSilent) return;
  if (state.activity != Activity::kSilent) {
    --gather_->missing;
    gather_->least_quiet = std::min(gather_->least_quiet, state.quiet);
  }
  known = std::move(state);
  gather_->due = now + kRootTimeout;
}

void Inquiry::on_timer(Instant now) {
  // This rank has not run, and answers may lie unread.
  if (gather_ && now > gather_->due + kChildTimeout) {
    gather_->due = now + kRootTimeout;
  }
  for (; !observations_.empty() && observations_.front().due <= now; observations_.pop_front()) {
    const Observation& observation = observations_.front();
    RankState state = own_.state_since(observation.before);
    // However late this runs, the answer must agree with what handle_query() has done.
    state.quiet = std::min(state.quiet, observation.due - observation.before.last_move);
    state.reported = is_reported(observation.before);
    pass_up(now, observation.query, std::move(state));
  }
  while (!children_.empty() && children_.front().due <= now) {
    Child child = std::move(children_.front());
    children_.pop_front();
    delegate(now, child.query, child.rank + 1, child.end);
    RankState state;
    state.rank = child.rank;
    state.process = own_.process_of(child.rank);
    child.query.route.pop_back();
    pass_up(now, std::move(child.query), std::move(state));
  }
}

Instant Inquiry::deadline() const noexcept {
  return std::min({children_.empty() ? kNever : children_.front().due,
                   observations_.empty() ? kNever : observations_.front().due,
                   gather_ ? gather_->due : kNever});
}

std::optional<Inquiry::Result> Inquiry::poll_result(Instant now) {
  if (!gather_) return std::nullopt;
  const bool has_moved = gather_->least_quiet < gather_->query.quiet;
  if (!has_moved && gather_->missing != 0 && now < gather_->due) return std::nullopt;
  Result result{gather_->query.purpose, has_moved ? JobState{} : std::move(gather_->job),
                gather_->least_quiet};
  gather_.reset();
  return result;
}

}  // namespace roceway::diagnosis
