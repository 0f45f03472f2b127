// Messages that many ranks may have at once, of which the user should see one.
#pragma once

#include <string>

#include "base/log.h"

namespace roceway::mca {

// Shows `text`, unless another rank has been first with its own, and ends the job. Any thread may
// call it.
[[noreturn]] void end_job(const std::string& text) noexcept;

// Returns when each of this rank's warnings has been given, or left to another rank. It may wait
// for the launcher, so the stack's lock must not be held.
void flush_warnings() noexcept;

class JobLog final : public Log {
 public:
  using Log::Log;

 private:
  void warn_once(const char* topic, std::string_view text) override;
};

}  // namespace roceway::mca
