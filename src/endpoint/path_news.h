// Tells the user and the counters what becomes of paths: once for a host, not for each of its
// ranks.
#pragma once

#include <set>
#include <string>

#include "base/counters.h"
#include "base/log.h"
#include "endpoint/path.h"

namespace roceway::endpoint {

// "it has stopped answering".
[[nodiscard]] std::string describe_state(const Path& path);

class PathNews {
 public:
  PathNews(const fabric::Host& host, Counters& counters, Log& log) noexcept
      : host_{host}, counters_{counters}, log_{log} {}

  void found(const PeerHost& peer, const Path& path, std::uint32_t mtu);
  void failed_over(const PeerHost& peer, const Path& from, const Path& to);
  void recovered(const PeerHost& peer, const Path& path);
  void narrowed(const PeerHost& peer, const Path& path);

 private:
  const fabric::Host& host_;
  Counters& counters_;
  Log& log_;
  std::set<std::string> lost_;
  std::set<std::string> narrow_;
};

}  // namespace roceway::endpoint
