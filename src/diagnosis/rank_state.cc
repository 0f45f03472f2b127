#include "diagnosis/rank_state.h"

#include <array>

#include "base/text.h"

namespace roceway::diagnosis {
namespace {

constexpr std::array kFlags{&RankState::has_more_waits, &RankState::knows_other_jobs,
                            &RankState::has_busy_threads, &RankState::reported};
constexpr std::array kOperationLists{&RankState::waits, &RankState::queued, &RankState::locks};

}  // namespace

void encode(const RankState& state, std::vector<std::byte>& out) {
  append(out, state.rank);
  append_list(out, state.process.host);
  append(out, state.process.pid);
  append(out, state.activity);
  for (const auto flag : kFlags) append(out, static_cast<std::uint8_t>(state.*flag));
  append(out, state.quiet.count());
  append(out, state.balance);
  for (const auto list : kOperationLists) append_list(out, state.*list);
  append_list(out, state.communicators);
}

std::vector<std::byte> encode(const JobState& job) {
  std::vector<std::byte> out;
  for (const RankState& state : job) encode(state, out);
  return out;
}

std::optional<RankState> decode_rank(Reader& in, std::uint32_t job_size) {
  RankState state;
  state.rank = in.raw<std::uint32_t>();
  read_list(in, state.process.host);
  state.process.host = printable(state.process.host);
  state.process.pid = in.raw<std::int64_t>();
  state.activity = in.raw<Activity>();
  for (const auto flag : kFlags) state.*flag = in.raw<std::uint8_t>() != 0;
  state.quiet = Duration{in.raw<Duration::rep>()};
  state.balance = in.raw<std::uint32_t>();
  bool valid =
      state.rank < job_size && state.activity <= Activity::kFinalizing && state.quiet >= 0s;
  for (const auto list : kOperationLists) {
    read_list(in, state.*list);
    valid = valid && std::ranges::all_of(state.*list, [job_size](const Operation& operation) {
              return operation.kind <= Operation::Kind::kEpoch && operation.peer >= kOtherJob &&
                     operation.peer < std::int64_t{job_size};
            });
  }
  read_list(in, state.communicators);
  return valid && in.ok() ? std::optional{std::move(state)} : std::nullopt;
}

std::optional<JobState> decode_job(Bytes bytes, std::uint32_t job_size) {
  JobState job;
  for (Reader in{bytes}; !in.rest().empty();) {
    auto state = decode_rank(in, job_size);
    if (!state || state->rank != job.size()) return std::nullopt;
    job.push_back(std::move(*state));
  }
  return job.size() == job_size && job_size != 0 ? std::optional{std::move(job)} : std::nullopt;
}

}  // namespace roceway::diagnosis
