// Path MTU discovery: which sizes a validation pings with, and what the answers prove.
#pragma once

#include "endpoint/path/paths.h"

namespace roceway::endpoint {

class MtuDiscovery {
 public:
  MtuDiscovery(Paths& paths, PathReporter& reporter) noexcept
      : paths_{paths}, reporter_{reporter} {}

  // Sends one round's pings: one of the validation's goal, and after the first round smaller ones.
  void ping_sizes(Instant now, const Path& path) noexcept;
  // A ping of `size` bytes on `path` has been answered.
  void on_answer(Instant now, Path& path, std::uint32_t size);
  // Ends the validation with `mtu` as its result. A narrow path is tried at full size again later.
  void confirm(Instant now, Path& path, std::uint32_t mtu);

 private:
  Paths& paths_;
  PathReporter& reporter_;
};

}  // namespace roceway::endpoint
