// Asks a silent peer's kernel what has become of the peer, and answers such questions.
#pragma once

#include <cstdint>
#include <memory>

#include "base/keeper.h"
#include "device/work.h"

namespace roceway::fabric {

// In the order of how much is known to be there.
enum class Presence : std::uint8_t {
  kGone,         // Its host says that the process is no more.
  kUnreachable,  // Its host does not answer.
  kAsking,       // Too early to say.
  kRunning,      // The process answered.
  kStopped,      // Its kernel took the question, and the process has not answered so far.
};

class Inquiry {
 public:
  virtual ~Inquiry() = default;
  // Only kAsking and kStopped change at a later call.
  [[nodiscard]] virtual Presence poll() noexcept = 0;
};

class Sentry {
 public:
  virtual ~Sentry() = default;
  // Answers all who have asked.
  virtual void serve() noexcept = 0;
  // `identity` is what the peer's sentry was opened with: another process may have its port by now.
  [[nodiscard]] virtual std::unique_ptr<Inquiry> ask(const device::Path& path,
                                                     std::uint32_t identity) = 0;
  virtual void add_wakeups(Wakeups& wakeups) noexcept = 0;
};

}  // namespace roceway::fabric
