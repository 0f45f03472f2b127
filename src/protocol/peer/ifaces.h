// The UCT transports of a rank: Roceway's between hosts, and shared memory within one.
#pragma once

#include <ucs/async/async_fwd.h>

#include <memory>
#include <optional>
#include <unordered_map>

#include "base/os/spare_descriptor.h"
#include "endpoint/environment.h"
#include "progress/keeper.h"
#include "protocol/peer/iface.h"
#include "protocol/shm/ring_iface.h"
#include "uct/component.h"

namespace roceway::protocol {

// The endpoints to one peer.
struct Endpoints {
  OwnedEndpoint messages;
  OwnedEndpoint single_copy;         // Only within a host, and where the kernel allows it.
  bool local = false;                // The messages go through shared memory.
  bool single_copy_refused = false;  // A copy has failed: the kernel does not allow it after all.
  // The largest short active message, active message of any kind, and eager payload within one.
  std::uint16_t max_short = 0;
  std::uint16_t max_message = 0;
  std::uint16_t max_eager = 0;

  // The endpoint through which the peer's memory can be read, or null.
  [[nodiscard]] uct_ep_h reads() const noexcept {
    return local ? single_copy.get() : messages.get();
  }
};

class Ifaces {
 public:
  // Throws Error.
  Ifaces(const endpoint::Environment& environment, bool with_shared_memory,
         const IfaceHandlers& handlers);

  [[nodiscard]] const Iface& network() const noexcept { return *network_; }
  // Sets the parts of `address` that describe this rank's transports and process.
  void fill_in(WorkerAddress& address) const;
  // The result has no `messages` if the peer cannot be reached. Ranks of one host that cannot share
  // memory, as in separate pods, use the network. Each end chooses once for what it sends, so the
  // two ends may differ. A peer that `may_leave` can close its shared memory at any time, which is
  // worth no warning.
  [[nodiscard]] Endpoints connect(const WorkerAddress& peer, bool same_host,
                                  bool may_leave) noexcept;
  // For a peer that shares this host by the launcher's word, but neither its name nor its network.
  void warn_of_separate_networks(const WorkerAddress& peer);
  // has_ended() and socket_of() are only for a peer whose endpoints are local.
  [[nodiscard]] bool has_ended(Name peer) const;
  [[nodiscard]] const LocalAddress& socket_of(Name peer) const {
    return neighbours_.at(peer).socket;
  }
  void forget(Name peer) noexcept { neighbours_.erase(peer); }
  // UCX opens the peer's receive buffers in the first send to it, when it has already taken a place
  // in the peer's queue. If no descriptor is free then, the queue is blocked for good. So that send
  // is lent this descriptor.
  [[nodiscard]] SpareDescriptor& spare_descriptor() noexcept { return spare_; }

  [[nodiscard]] LocalSocket& socket() noexcept { return socket_; }
  [[nodiscard]] RingIface& rings() noexcept { return rings_; }

  unsigned progress() noexcept { return uct::progress(worker_.get()) + rings_.progress(); }
  // Polls only for the messages of shared memory, or only for those of the network.
  unsigned progress_messages(bool local) noexcept {
    if (!local) return uct_iface_progress(network_->interface());
    return (shared_memory_ ? uct_iface_progress(shared_memory_->interface()) : 0) +
           rings_.progress();
  }
  void add_wakeups(Wakeups& wakeups) noexcept;

 private:
  struct LocalPeer {
    std::optional<LocalProcess> process;  // Only for a peer of this PID namespace.
    LocalAddress socket;
  };

  // Whether both ranks have shared memory at all. A rank that has none has warned of that itself.
  [[nodiscard]] bool shares_memory_with(const WorkerAddress& peer) const noexcept {
    return (shared_memory_ || socket_.address().name != 0) && peer.shares_memory();
  }
  void warn_of_detour(const WorkerAddress& peer, const std::string& cause);
  // Leaves `endpoints` as they are, and warns, if the peer lives and its memory cannot be opened.
  void connect_locally(Endpoints& endpoints, const WorkerAddress& peer, bool may_leave);

  Log& log_;
  bool warned_ = false;
  ProcessId own_process_ = ProcessId::own();
  std::unordered_map<Name, LocalPeer> neighbours_;
  SpareDescriptor spare_;
  LocalSocket socket_{spare_};
  RingIface rings_;
  Owned<ucs_async_context_t*, ucs_async_context_destroy> async_;
  Owned<uct_worker_h, uct_worker_destroy> worker_;
  std::unique_ptr<Iface> network_;
  std::unique_ptr<Iface> shared_memory_;
  std::unique_ptr<Iface> single_copy_;
};

}  // namespace roceway::protocol
