// Tells the user and the counters what becomes of paths: once for a host, not for each of its
// ranks.
#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/counters/counters.h"
#include "base/log.h"
#include "endpoint/path/path.h"

namespace roceway::endpoint {

// Returns a clause such as "it has stopped answering".
[[nodiscard]] std::string describe_state(const Path& path);

class PathReporter {
 public:
  PathReporter(const fabric::Host& host, Counters& counters, Log& log) noexcept
      : host_{host}, counters_{counters}, log_{log} {}

  void found(const PeerHost& peer, const Path& path, std::uint32_t mtu);
  void failed_over(const PeerHost& peer, const Path& from, const Path& to);
  void changed_flow(const PeerHost& peer, const Path& path);
  void recovered(const PeerHost& peer, const Path& path);
  void narrowed(const PeerHost& peer, const Path& path);
  void has_full_size(const Path& path);
  // Returns true once, for the one warning that two hosts with NICs talk through their engines.
  [[nodiscard]] bool take_nic_warning() noexcept { return !std::exchange(warned_of_nics_, true); }

 private:
  void note_reached(const Path& path);

  const fabric::Host& host_;
  Counters& counters_;
  Log& log_;
  std::set<std::string> lost_;
  std::set<std::string> narrow_;
  std::map<const RailStatus*, std::vector<IpAddress>> reached_;
  bool warned_of_nics_ = false;
};

}  // namespace roceway::endpoint
