// The shared memory in which a rank keeps its statistics.
//
// The segment is a memfd that the rank holds open, and readers find it under /proc/PID/fd. So it
// has no name that two jobs could share, it goes with the process however that ends, and the kernel
// shows it only to the same user and to root.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>

#include "base/counters/counters.h"
#include "statistics/wait_table.h"
#include "statistics/wait_times.h"

namespace roceway::statistics {

inline constexpr const char* kSegmentName = "roceway-statistics";
// Any change to what follows the Header changes this. A change to the counters need not: the
// fingerprint covers that.
inline constexpr std::uint32_t kSegmentVersion = 2;

// The header is the same in every version, so that a mismatch can be named.
struct Header {
  std::array<char, 8> magic{};
  std::uint32_t version = 0;
  std::uint32_t fingerprint = 0;  // A hash of the counters' names and offsets.
  std::array<char, 32> release{};

  // The header of this build.
  [[nodiscard]] static Header own() noexcept;
};

// Texts are padded with NULs, and need not end in one.
struct Identity {
  std::array<char, 128> job{};       // The launcher's name for the job.
  std::array<char, 32> batch_job{};  // The batch system's name for it, if any.
  std::array<char, 64> program{};
  std::array<char, 64> host{};
  std::uint32_t rank = 0;
  std::uint32_t job_size = 0;  // 0 if it is not known.
  std::int64_t pid = 0;        // In the rank's own PID namespace.
  Instant start{};
};

struct Segment {
  Header header;
  Identity identity;
  alignas(64) Counters counters;
  alignas(64) WaitTable waits;
  alignas(64) WaitTimes times{};
};

static_assert(kSegmentVersion == 2 && sizeof(Segment) - (sizeof(Counters) + 63) / 64 * 64 == 1920,
              "a new layout takes a new version");

[[nodiscard]] std::string text_of(std::span<const char> field);
// Stores `text` in `field`, and cuts off what does not fit.
void set_text(std::span<char> field, std::string_view text) noexcept;

}  // namespace roceway::statistics
