#include "protocol/lanes.h"

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "base/returning.h"
#include "protocol/records.h"
#include "uct/component.h"

namespace roceway::protocol {

Lanes::Lanes(const endpoint::Environment& environment, bool with_shared_memory,
             const LaneHandlers& handlers) {
  OwnedDomain domain{uct::open_owned_domain(environment)};  // First, as it checks UCX's release.
  ucs_async_context_t* async = nullptr;
  uct_worker_h worker = nullptr;
  ucs_status_t status = ucs_async_context_create(UCS_ASYNC_MODE_THREAD_SPINLOCK, &async);
  async_.reset(async);
  if (status == UCS_OK) status = uct_worker_create(async, UCS_THREAD_MODE_SERIALIZED, &worker);
  if (status != UCS_OK) {
    throw Error{std::string{"cannot make a UCX worker: "} + ucs_status_string(status)};
  }
  worker_.reset(worker);

  network_ = std::make_unique<Lane>(uct::component(), std::move(domain));
  if (!network_->open(worker, uct::kTransportName, handlers)) {
    throw Error{uct::last_failure(network_->domain()).text};
  }
  if (!with_shared_memory) return;

  shared_memory_ = Lane::open_stock(worker, "posix", handlers);
  if (!shared_memory_) shared_memory_ = Lane::open_stock(worker, "sysv", handlers);
  if (!shared_memory_) {
    environment.log.warning(environment.host.name() +
                            " has no shared memory, so its ranks talk to each other over RoCE; " +
                            "check that /dev/shm is mounted and has room");
  } else if (environment.settings.single_copy) {
    // A read that fails says so in its completion. Left unhandled, it would make UCX abort.
    const LaneHandlers ignore{.on_error = Returning<UCS_OK>{}};
    single_copy_ = Lane::open_stock(worker, "cma", ignore);
  }
}

void Lanes::fill_in(Card& card) const {
  card.network = network_->address();
  if (shared_memory_) card.shared_memory = shared_memory_->address();
  if (single_copy_) card.single_copy = single_copy_->address();
}

Channel Lanes::connect(const Card& peer, bool same_host) const noexcept {
  Channel channel;
  channel.local = same_host && shared_memory_ && shared_memory_->reaches(peer.shared_memory);
  const Lane& lane = channel.local ? *shared_memory_ : *network_;
  const LaneAddress& address = channel.local ? peer.shared_memory : peer.network;
  if (lane.reaches(address)) channel.messages = lane.connect(address);
  const auto& limits = lane.attributes().cap.am;
  channel.max_short =
      static_cast<std::uint16_t>(std::min<std::size_t>(limits.max_short, UINT16_MAX));
  channel.max_message =
      static_cast<std::uint16_t>(std::min<std::size_t>(limits.max_bcopy, UINT16_MAX));
  channel.max_eager =
      static_cast<std::uint16_t>(std::bit_floor(channel.max_message - record::kEagerOverhead));
  if (channel.local && single_copy_ && single_copy_->reaches(peer.single_copy)) {
    channel.single_copy = single_copy_->connect(peer.single_copy);
  }
  return channel;
}

void Lanes::add_wakeups(Wakeups& wakeups) noexcept {
  uct::add_wakeups(network_->domain(), wakeups);
  if (!shared_memory_) return;
  int descriptor = -1;
  if (uct_iface_event_fd_get(shared_memory_->interface(), &descriptor) == UCS_OK &&
      uct_iface_event_arm(shared_memory_->interface(), UCT_EVENT_RECV) == UCS_OK) {
    wakeups.when_readable(descriptor);
  } else {
    // Something has come, or is half written by a sender that is not running just now.
    wakeups.at(std::chrono::steady_clock::now() + 20us);
  }
}

}  // namespace roceway::protocol
