// The search for a working flow on a path whose own flow is silent.
#pragma once

#include "endpoint/path/paths.h"

namespace roceway::endpoint {

class FlowSearch {
 public:
  enum class Finding : std::uint8_t {
    kNothing,
    kCandidate,  // Another flow has answered once. A round is to confirm that flow at once.
    kMoved,      // The path has moved to another flow.
  };

  FlowSearch(const Settings& settings, const Devices& devices, ScanBudget& budget,
             Paths& paths) noexcept
      : settings_{settings}, devices_{devices}, budget_{budget}, paths_{paths} {}

  // Pings on each flow of a silent path, if the budget allows. A scan is `urgent` if traffic
  // depends on the path.
  void scan_flows(Instant now, Path& path, bool urgent) noexcept;
  // A scan's ping on `flows`, which left at `sent`, has been answered.
  [[nodiscard]] Finding on_pong(Instant now, Path& path, FlowPair flows, Instant sent) noexcept;
  void on_flow_lost(Instant now) noexcept { budget_.on_flow_lost(now); }

 private:
  const Settings& settings_;
  const Devices& devices_;
  ScanBudget& budget_;
  Paths& paths_;
};

}  // namespace roceway::endpoint
