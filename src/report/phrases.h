// The parts of a report in words.
#pragma once

#include <span>
#include <string>

#include "report/job.h"

namespace roceway::report {

// "rank 2 on h3", "ranks 0-5, 9 and 12".
[[nodiscard]] std::string name_ranks(std::span<const Rank* const> ranks);
// "receive from rank 1, tag 6, 4 B".
[[nodiscard]] std::string describe_operation(const Operation& operation);
// "0.25 s", "12.3 s", "45 min", "2.5 h".
[[nodiscard]] std::string describe_seconds(double seconds);
// "12 B", "1.20 kB".
[[nodiscard]] std::string describe_bytes(double bytes);
// "4 to 8 KiB" for 4096, which leaves 8 KiB itself out.
[[nodiscard]] std::string describe_size_class(std::uint64_t from);
// "app, job 12: 4 ranks on 2 hosts, for 9.1 s from 2026-12-31T13:00:00Z".
[[nodiscard]] std::string describe_job(const Job& job);

}  // namespace roceway::report
