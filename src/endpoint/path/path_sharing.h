// How the connections to one host share a path: one of them looks for it, and the others inherit
// it.
#pragma once

#include "base/containers/list.h"
#include "endpoint/path/path_validator.h"

namespace roceway::endpoint {

class ActiveState;

// One connection's part in the sharing. It is on its host's list while it waits for a path.
class PathSharing : public Link<PathSharing> {
 public:
  PathSharing(ActiveState& owner, RemoteHost& remote_host, Token peer, Readiness& readiness,
              Paths& paths, PathValidator& validator) noexcept
      : owner_{owner},
        remote_host_{remote_host},
        peer_{peer},
        readiness_{readiness},
        paths_{paths},
        validator_{validator} {}

  // For a connection that has no path: inherits the host's, or starts to look for one, or waits
  // while another connection looks. Returns false if the peer turns out to have no route.
  [[nodiscard]] bool acquire(Instant now);
  // Offers `path`, which may be null, to the host's other connections if it is proven, and advances
  // those that wait. A connection that `is_stalled` keeps its turn at pinging.
  void share(Instant now, const Path* path, bool is_stalled);

 private:
  [[nodiscard]] bool inherit();

  ActiveState& owner_;
  RemoteHost& remote_host_;
  Token peer_;
  Readiness& readiness_;
  Paths& paths_;
  PathValidator& validator_;
};

}  // namespace roceway::endpoint
