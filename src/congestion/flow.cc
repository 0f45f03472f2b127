#include "congestion/flow.h"

#include "congestion/controllers/automatic.h"
#include "congestion/controllers/dcqcn.h"
#include "congestion/controllers/timely.h"

namespace roceway::congestion {
namespace {

std::unique_ptr<Controller> make_controller(CongestionControl algorithm, std::size_t packet,
                                            Duration wall_offset) {
  switch (algorithm) {
    case CongestionControl::kAuto:
      return std::make_unique<Automatic>(packet, wall_offset);
    case CongestionControl::kDcqcn:
      return std::make_unique<Dcqcn>();
    case CongestionControl::kTimely:
      return std::make_unique<Timely>();
    case CongestionControl::kOff:
      break;
  }
  return std::make_unique<Controller>();
}

}  // namespace

Flow::Flow(CongestionControl algorithm, std::size_t packet, Duration wall_offset)
    : controller_{make_controller(algorithm, packet, wall_offset)} {}

}  // namespace roceway::congestion
