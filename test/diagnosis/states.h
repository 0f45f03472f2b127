// Ranks' states, made up.
#pragma once

#include "diagnosis/verdict.h"

namespace roceway::diagnosis {

inline constexpr std::int32_t kAllreduce = -12;
inline constexpr std::int32_t kBarrier = -16;
inline constexpr std::int32_t kBcast = -17;

// Ranks that are four to a host, and all in the same activity for a minute.
inline JobState make_job(std::uint32_t size, Activity activity = Activity::kWaiting) {
  JobState job(size);
  for (std::uint32_t rank = 0; rank < size; ++rank) {
    job[rank].rank = rank;
    job[rank].process = {'h' + std::to_string(rank / 4), 100 + rank};
    job[rank].activity = activity;
    job[rank].quiet = 1min;
  }
  return job;
}

inline Operation receive_from(std::int64_t peer, std::int32_t tag = 0, std::uint32_t context = 0) {
  return {Operation::Kind::kReceive, 0, static_cast<std::int32_t>(peer), tag, context, 8};
}

inline Operation send_to(std::int64_t peer, std::int32_t tag = 0, std::uint32_t context = 0) {
  return {Operation::Kind::kSend, 0, static_cast<std::int32_t>(peer), tag, context, 8};
}

inline Operation lock_of(std::int32_t target, bool exclusive = true) {
  return {.kind = Operation::Kind::kLock, .exclusive = exclusive, .peer = target, .window = 7};
}

// Each rank waits for the one before it.
inline JobState make_ring(std::uint32_t size, std::int32_t tag = 6) {
  JobState job = make_job(size);
  for (RankState& state : job) state.waits = {receive_from((state.rank + size - 1) % size, tag)};
  return job;
}

}  // namespace roceway::diagnosis
