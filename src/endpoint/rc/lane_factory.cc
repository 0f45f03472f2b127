#include "endpoint/rc/lane_factory.h"

#include "base/error.h"

namespace roceway::endpoint {

Lane* LaneFactory::create(Instant now, Path& path, std::uint32_t id, std::uint32_t mtu,
                          std::uint8_t slot) {
  LocalDevice& device = devices_.get(path.device_index);
  const Lane::Parameters parameters{id, mtu, slot, spreading_.choose_flow(devices_, path, slot)};
  std::unique_ptr<device::RcQueuePair> queue_pair;
  try {
    if (!device.post_receives_for_new_lane()) throw Error{explain_shortage(env_.host)};
    // A NIC's send queue has one more entry, and is rounded up to a power of two.
    queue_pair = device.create_rc(Lane::kDepth - (path.on_nic() ? 1 : 0));
  } catch (const Error& error) {
    if (slot != 0) return nullptr;
    if (env_.settings.endpoints == EndpointUse::kRc) {
      error_ = error.what();
    } else if (resources_.take_warning()) {
      env_.log.warning(env_.host.name() + " can have no more RC queue pairs, so " +
                       paths_.peer().name +
                       " and others stay on UD, which is slower: " + error.what());
    }
    promotion_.pause(now);
    return nullptr;
  }
  path.mtu_raised = false;
  path.had_queue_pair = true;
  return &lanes_.add(
      std::make_unique<Lane>(owner_, path, device, parameters, std::move(queue_pair)));
}

device::QueuePairInfo LaneFactory::info_of(const Lane& lane) const noexcept {
  device::QueuePairInfo info = lane.queue_pair()->info();
  if (!lane.on_nic()) info.source_port = devices_.socket().source_port(lane.flow);
  return info;
}

bool LaneFactory::connect(Lane& lane, const ControlMessage& from_peer) {
  // A stopped peer's engine is silent, so there the failure detector decides and the queue pair
  // never times out. A NIC answers for a stopped process.
  const Duration timeout = lane.on_nic() ? env_.settings.peer_timeout : Duration::max();
  lane.set_peer_device_index(from_peer.device_index);
  device::Path route = lane.path.path;
  route.flow = lane.flow;
  try {
    lane.queue_pair()->connect(
        {route, lane.mtu, from_peer.queue_pair, timeout, lane.path.version, lane.on_nic()});
    return true;
  } catch (const Error& error) {
    env_.log.info(env_.host.name() + " cannot connect a queue pair over " +
                  describe(env_.host, lane.path) + ": " + error.what());
    return false;
  }
}

}  // namespace roceway::endpoint
