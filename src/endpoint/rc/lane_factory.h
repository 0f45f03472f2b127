// Creates and connects the queue pairs of one connection's lanes.
#pragma once

#include <string>

#include "endpoint/rc/promotion.h"
#include "endpoint/rc/rc_resources.h"

namespace roceway::endpoint {

class LaneFactory {
 public:
  LaneFactory(ActiveState& owner, const Environment& environment, const Devices& devices,
              RcResources& resources, const Paths& paths, LaneSet& lanes, Promotion& promotion,
              Spreading& spreading) noexcept
      : owner_{owner},
        env_{environment},
        devices_{devices},
        resources_{resources},
        paths_{paths},
        lanes_{lanes},
        promotion_{promotion},
        spreading_{spreading} {}

  // Adds a lane to the set. Returns null if its queue pair cannot be made.
  [[nodiscard]] Lane* create(Instant now, Path& path, std::uint32_t id, std::uint32_t mtu,
                             std::uint8_t slot);
  // What the peer needs in order to connect to `lane`.
  [[nodiscard]] device::QueuePairInfo info_of(const Lane& lane) const noexcept;
  // Connects `lane` to the queue pair that the peer's request or accept names. Returns whether the
  // device agreed.
  [[nodiscard]] bool connect(Lane& lane, const ControlMessage& from_peer);
  // Why a queue pair that the settings demand could not be made. Empty if none has failed.
  [[nodiscard]] const std::string& error() const noexcept { return error_; }

 private:
  ActiveState& owner_;
  const Environment& env_;
  const Devices& devices_;
  RcResources& resources_;
  const Paths& paths_;
  LaneSet& lanes_;
  Promotion& promotion_;
  Spreading& spreading_;
  std::string error_;
};

}  // namespace roceway::endpoint
