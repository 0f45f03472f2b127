// The names that a job's report is known by. docs/reports.md describes the format.
//
// Reports are kept, so every release must read all earlier versions. A member may be added without
// a new version, since readers skip those that they do not know. Any other change takes a new
// version, and a sample of it in test/report/samples.
#pragma once

#include <array>
#include <cstdint>

namespace roceway::report {

inline constexpr const char* kFormat = "roceway-report";
inline constexpr std::uint64_t kVersion = 1;

// The last that is known of a rank.
enum class State : std::uint8_t {
  kRunning,    // The rank still runs, or was killed with no notice.
  kFinalized,  // The rank has called MPI_Finalize.
  kSignalled,  // A signal has told the rank to end.
  kExited,     // The rank has exited without MPI_Finalize.
  kAborted,    // MPI_Abort, or an error in an MPI call, has ended the rank.
  kCrashed,
  kFailed,  // Roceway could not go on.
};

inline constexpr std::array kStateNames{"running", "finalized", "signalled", "exited",
                                        "aborted", "crashed",   "failed"};

}  // namespace roceway::report
