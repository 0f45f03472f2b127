// A job's report and its findings, for a terminal, for a script and for a browser.
#pragma once

#include <span>
#include <string>

#include "base/text.h"
#include "report/findings.h"

namespace roceway::cli {

using JobFindings = std::span<const report::Finding>;

[[nodiscard]] std::string job_as_text(const report::Job& job, JobFindings findings,
                                      bool every_rank);
[[nodiscard]] std::string job_as_json(const report::Job& job, JobFindings findings);
// The page has no script, and loads nothing.
[[nodiscard]] std::string job_as_page(const report::Job& job, JobFindings findings);

// The rest is shared by the text and the page.
[[nodiscard]] std::string as_sentence(std::string text);
[[nodiscard]] Table pairs_table(const report::Job& job);
[[nodiscard]] Table rails_table(const report::Job& job);
// Empty for a job whose ranks have all finalized. Unless `every_rank`, the ranks that failed come
// first and only a few are listed.
[[nodiscard]] std::string describe_last_operations(const report::Job& job, bool every_rank);

}  // namespace roceway::cli
