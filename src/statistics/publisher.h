// A rank's own statistics segment.
#pragma once

#include "base/log.h"
#include "base/os/descriptor.h"
#include "statistics/segment.h"

namespace roceway::statistics {

class Publisher {
 public:
  // The segment is private memory at first, and never moves. Throws std::bad_alloc.
  Publisher();
  Publisher(const Publisher&) = delete;
  Publisher& operator=(const Publisher&) = delete;
  ~Publisher();

  [[nodiscard]] Segment& segment() noexcept { return *segment_; }

  // Lets `roceway stat` see the segment. No other thread may be writing to it. A job runs on if the
  // system refuses, and `log` is told.
  void publish(std::uint32_t rank, std::uint32_t job_size, Log& log);
  // Publishes the segment of a process that has only its launcher's variables to go by.
  void publish(Log& log);
  // Hides the segment again. It stays usable.
  void withdraw() noexcept { file_ = {}; }

 private:
  Segment* segment_;
  Descriptor file_;
};

}  // namespace roceway::statistics
