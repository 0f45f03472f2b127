// The text of a report, in pages that can each be replaced alone.
//
// Every page is padded with spaces. Any mix of a rank's earlier and later pages is valid JSON, so a
// write that is cut short between two pages does no harm.
#pragma once

#include <ctime>
#include <string>

#include "protocol/monitor/traffic_log.h"
#include "report/endings.h"
#include "statistics/segment.h"

namespace roceway::report {

inline constexpr std::size_t kPageSize = 4096;
inline constexpr std::size_t kRecordSize = 3 * kPageSize;
inline constexpr const char* kTail = "]}\n";

// Where a rank's record comes from. All of it is read without the worker's lock.
struct Sources {
  protocol::Name name;
  const statistics::Segment& segment;
  const protocol::TrafficLog& traffic;
};

// One page, which ends where the first rank's record starts.
[[nodiscard]] std::string encode_head(const statistics::Identity& job, std::time_t started);
// Both kinds of record have kRecordSize bytes. A list that does not fit its page loses its last
// entries.
[[nodiscard]] std::string encode_empty_record(std::uint32_t rank);
[[nodiscard]] std::string encode_record(const Sources& sources, const Ending& ending, Instant now);

}  // namespace roceway::report
