// The one file of a job's report. Rank 0 makes it whole at the start, with a place for each rank,
// and each rank overwrites its own place. So nobody has to survive the others to collect their
// records, and the file is valid JSON at any time.
#pragma once

#include <string>

#include "base/os/descriptor.h"
#include "statistics/segment.h"

namespace roceway::report {

// Creates the report with an empty record for each rank, and `folder` if need be. Returns the
// file's absolute path. Throws Error, and then leaves no file.
[[nodiscard]] std::string create_report(const std::string& folder, const statistics::Identity& job);

// Takes out the padding, once no rank writes any more. If that fails the file stays as it is.
void compact_report(const std::string& path) noexcept;

// A rank's place in the file.
class Slot {
 public:
  // The constructor and write() throw Error.
  Slot(std::string path, std::uint32_t rank);
  // Returns when other hosts can read the record.
  void write(const std::string& record) const;

 private:
  std::string path_;
  Descriptor file_;
  off_t offset_;
};

}  // namespace roceway::report
