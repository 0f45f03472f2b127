// What a rank says of itself when the job is asked why it does not go on.
#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/time.h"

namespace roceway::diagnosis {

// These stand in place of a rank of MPI_COMM_WORLD. kAny also stands for any tag, and for all of a
// window.
inline constexpr std::int32_t kAny = -1;
inline constexpr std::int32_t kOtherJob = -2;

enum class Activity : std::uint8_t {
  kSilent,   // The rank has not answered.
  kMoving,   // The rank starts operations.
  kOutside,  // The rank is outside MPI.
  kTesting,  // The rank polls in calls that return anyway, and so may compute in between.
  kWaiting,
  kFinalizing,
};

struct Operation {
  enum class Kind : std::uint16_t {
    kReceive,
    kSend,
    kProbe,
    kTransfer,  // Data is under way, and needs no call of the peer's.
    kLock,      // A lock of the memory of `peer`.
    kFence,     // The barrier of MPI_Win_fence or MPI_Win_free.
    kEpoch,     // The peer's MPI_Win_post or MPI_Win_complete.
  };

  Kind kind = Kind::kReceive;
  std::uint16_t exclusive = 0;  // 1 for an exclusive lock.
  std::int32_t peer = kAny;
  std::int32_t tag = 0;
  std::uint32_t context = 0;
  std::uint64_t bytes = 0;
  std::uint64_t window = 0;  // A window has the same number at all its ranks.
  bool operator==(const Operation&) const = default;
};

// Communicators that have no rank in common may have the same context, but not the same leader.
struct Communicator {
  std::uint32_t context = 0;
  std::uint32_t leader = 0;
  auto operator<=>(const Communicator&) const = default;
};

struct Process {
  std::string host;  // Empty if it is not known.
  std::int64_t pid = 0;
  bool operator==(const Process&) const = default;
};

struct RankState {
  // The longest that each list gets, so that a state's size does not depend on the job's.
  static constexpr std::size_t kMostListed = 16;

  std::uint32_t rank = 0;
  Process process;
  Activity activity = Activity::kSilent;
  bool has_more_waits = false;
  bool knows_other_jobs = false;  // A receive from any source may match another job's message.
  bool has_busy_threads = false;  // Threads other than the waiting one may call MPI.
  bool reported = false;          // The job has printed a verdict since the rank last moved.
  Duration quiet{};               // The rank has started no operation for at least so long.
  std::uint32_t balance = 0;      // Messages sent within the job, less those that came. It wraps.
  // The open operations. The end of any one may let this rank go on, or another rank through it. A
  // rank that moves or is outside MPI lists only its nonblocking collectives.
  std::vector<Operation> waits;
  std::vector<Operation> queued;  // Unexpected messages that nearly match one of the waits.
  std::vector<Operation> locks;   // The locks that the rank holds.
  std::vector<Communicator> communicators;
  bool operator==(const RankState&) const = default;
};

// The state of every rank of a job, by rank.
using JobState = std::vector<RankState>;

void encode(const RankState& state, std::vector<std::byte>& out);
[[nodiscard]] std::vector<std::byte> encode(const JobState& job);
// The decoders give nothing for bytes that are no such state, or that name a rank outside the job.
[[nodiscard]] std::optional<RankState> decode_rank(Reader& in, std::uint32_t job_size);
[[nodiscard]] std::optional<JobState> decode_job(Bytes bytes, std::uint32_t job_size);

// Appends `value` as it lies in memory.
template <typename T>
void append(std::vector<std::byte>& out, const T& value) {
  out.resize(out.size() + sizeof value);
  Writer{&out[out.size() - sizeof value]}.raw(value);
}

// Appends a list of at most 255 elements, behind its length.
template <typename List>
void append_list(std::vector<std::byte>& out, const List& list) {
  const auto count = static_cast<std::uint8_t>(std::min<std::size_t>(list.size(), UINT8_MAX));
  append(out, count);
  for (std::size_t i = 0; i < count; ++i) append(out, list[i]);
}

template <typename List>
void read_list(Reader& in, List& list) {
  list.resize(in.raw<std::uint8_t>());
  for (auto& element : list) element = in.raw<typename List::value_type>();
}

}  // namespace roceway::diagnosis
