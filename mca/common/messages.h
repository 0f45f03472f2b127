// Messages that many ranks may have at once, of which the user should see one.
#pragma once

#include <string>

#include "base/log.h"

namespace roceway::mca {

// Shows `text`, unless another rank has been first with its own, and ends the job. Any thread may
// call it.
[[noreturn]] void end_job(const std::string& text) noexcept;

class JobLog final : public Log {
 public:
  using Log::Log;

 private:
  [[nodiscard]] bool is_first_with(const char* topic) override;
};

}  // namespace roceway::mca
