#include "protocol/peer/ifaces.h"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <utility>

#include "base/error.h"
#include "base/returning.h"
#include "protocol/peer/ucx_errors.h"
#include "protocol/records.h"
#include "uct/component.h"

namespace roceway::protocol {
namespace {

// When UCX refuses to arm its queue, the keeper looks again after this time.
constexpr Duration kRearmDelay = 20us;

constexpr const char* kWarningTopic = "shared-memory";
constexpr const char* kShortage =
    "likely it is out of file descriptors or memory; see ulimit -n, -v and -f";
constexpr const char* kSeparateNetworks =
    "they are in separate containers with separate networks, or have no /proc; let the "
    "containers share the host's network";

}  // namespace

Ifaces::Ifaces(const endpoint::Environment& environment, bool with_shared_memory,
               const IfaceHandlers& handlers)
    : log_{environment.log}, rings_{socket_, handlers} {
  // The domain comes first, as opening it checks UCX's release.
  OwnedDomain domain{uct::open_owned_domain(environment)};
  ucs_async_context_t* async = nullptr;
  uct_worker_h worker = nullptr;
  ucs_status_t status = ucs_async_context_create(UCS_ASYNC_MODE_THREAD_SPINLOCK, &async);
  async_.reset(async);
  if (status == UCS_OK) status = uct_worker_create(async, UCS_THREAD_MODE_SERIALIZED, &worker);
  if (status != UCS_OK) {
    throw Error{std::string{"cannot make a UCX worker: "} + ucs_status_string(status)};
  }
  worker_.reset(worker);

  network_ = std::make_unique<Iface>(uct::component(), std::move(domain));
  if (!network_->open(worker, uct::kTransportName, handlers)) {
    throw Error{uct::last_failure(network_->domain()).text};
  }
  if (!with_shared_memory) return;

  socket_.open(environment.host.random());
  if (!environment.host.nics().empty()) socket_.watch();
  const UcxErrors errors;
  shared_memory_ = Iface::open_stock(worker, "posix", handlers);
  if (!shared_memory_) shared_memory_ = Iface::open_stock(worker, "sysv", handlers);
  if (!shared_memory_ && socket_.address().name == 0) {
    log_.warn_job(kWarningTopic,
                  environment.host.name() +
                      " has no shared memory, so its ranks talk to each other over RoCE; " +
                      "check that /dev/shm is mounted and has room" + errors.quote());
  } else if (environment.settings.single_copy) {
    // A read that fails says so in its completion. Left unhandled, it would make UCX abort.
    const IfaceHandlers ignore{.on_error = Returning<UCS_OK>{}};
    single_copy_ = Iface::open_stock(worker, "cma", ignore);
  }
}

void Ifaces::fill_in(WorkerAddress& address) const {
  address.network = network_->address();
  address.process = own_process_;
  address.socket = socket_.address();
  if (shared_memory_) address.shared_memory = shared_memory_->address();
  if (single_copy_) address.single_copy = single_copy_->address();
}

void Ifaces::connect_locally(Endpoints& endpoints, const WorkerAddress& peer, bool may_leave) {
  const SpareDescriptor::Loan loan{&spare_};
  const UcxErrors errors;
  // The peer must be visible or connected, or its death would go unnoticed.
  const bool visible = own_process_.sees(peer.process);
  const bool connected = socket_.address().reaches(peer.socket);
  if (visible || connected) {
    LocalPeer& known = neighbours_[peer.name] = {std::nullopt, peer.socket};
    if (visible) known.process.emplace(peer.process.pid);
    if (visible && shared_memory_ && shared_memory_->reaches(peer.shared_memory)) {
      endpoints.messages = shared_memory_->connect(peer.shared_memory);
    }
    if (!endpoints.messages && connected) endpoints.messages = rings_.connect(peer.socket);
    // reaches() is not asked: UCX would also want one IPC namespace, which the kernel's copy does
    // not need.
    if (endpoints.messages && visible && single_copy_ &&
        peer.single_copy.interface.size() == single_copy_->address().interface.size() &&
        known.process->may_inspect()) {
      endpoints.single_copy = single_copy_->connect(peer.single_copy);
    }
  }
  const int error = errors.number();
  endpoints.local = endpoints.messages || ((visible || connected) && has_ended(peer.name));
  const bool shortage = error == EMFILE || error == ENFILE || error == ENOMEM;
  const auto is_leaving = [&] {
    return connected ? socket_.has_closed(peer.socket) : visible && !shortage && error != EACCES;
  };
  if (endpoints.local || (may_leave && is_leaving())) return;
  warn_of_detour(peer, (shortage || connected ? kShortage : kSeparateNetworks) + errors.quote());
}

void Ifaces::warn_of_separate_networks(const WorkerAddress& peer) {
  if (shares_memory_with(peer)) warn_of_detour(peer, kSeparateNetworks);
}

void Ifaces::warn_of_detour(const WorkerAddress& peer, const std::string& cause) {
  if (std::exchange(warned_, true)) return;
  log_.warn_job(kWarningTopic, "a rank on " + peer.host +
                                   " cannot open the shared memory of another, so they talk over " +
                                   "RoCE, which is slower: " + cause);
}

Endpoints Ifaces::connect(const WorkerAddress& peer, bool same_host, bool may_leave) noexcept {
  Endpoints endpoints;
  if (same_host && shares_memory_with(peer)) connect_locally(endpoints, peer, may_leave);
  if (!endpoints.local && network_->reaches(peer.network)) {
    endpoints.messages = network_->connect(peer.network);
  }
  const auto limit = [&endpoints](std::size_t max_short, std::size_t max_message) {
    endpoints.max_short = static_cast<std::uint16_t>(std::min<std::size_t>(max_short, UINT16_MAX));
    endpoints.max_message =
        static_cast<std::uint16_t>(std::min<std::size_t>(max_message, UINT16_MAX));
  };
  const Iface* const iface = endpoints.local ? shared_memory_.get() : network_.get();
  if (iface != nullptr &&
      (!endpoints.messages || endpoints.messages->iface == iface->interface())) {
    limit(iface->attributes().cap.am.max_short, iface->attributes().cap.am.max_bcopy);
  } else {
    limit(MessageRing::kLargestMessage, MessageRing::kLargestMessage);
  }
  endpoints.max_eager =
      static_cast<std::uint16_t>(std::bit_floor(endpoints.max_message - record::kEagerOverhead));
  return endpoints;
}

bool Ifaces::has_ended(Name peer) const {
  const LocalPeer& known = neighbours_.at(peer);
  return known.process ? known.process->has_ended() : socket_.has_closed(known.socket);
}

void Ifaces::add_wakeups(Wakeups& wakeups) noexcept {
  uct::add_wakeups(network_->domain(), wakeups);
  socket_.add_wakeups(wakeups);
  if (!rings_.arm()) wakeups.at_once();
  if (!shared_memory_) return;
  int descriptor = -1;
  if (uct_iface_event_fd_get(shared_memory_->interface(), &descriptor) == UCS_OK &&
      uct_iface_event_arm(shared_memory_->interface(), UCT_EVENT_RECV) == UCS_OK) {
    wakeups.when_readable(descriptor);
  } else {
    // A message has come, or is half written by a sender that is not running just now.
    wakeups.at(std::chrono::steady_clock::now() + kRearmDelay);
  }
}

}  // namespace roceway::protocol
