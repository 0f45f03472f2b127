// One RoCE device, shaped after libibverbs: a context with one completion queue and one shared
// receive queue. Code above asks what a device can do, never which provider it has. One thread at
// a time calls into a device, its queue pairs and its domain.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "base/time.h"
#include "device/memory/memory.h"
#include "device/work.h"
#include "progress/wakeups.h"

namespace roceway::device {

struct Capabilities {
  std::size_t max_message = 0;
  bool atomics = false;
  bool datagrams = false;
  bool gathers = false;  // RcQueuePair::post_gathered() works.
  // The receive buffers that the device is to be given. `shared_receives` are for all RC queue
  // pairs to share, which takes a shared receive queue. `own_receives` come on top for each RC
  // queue pair, and `datagram_receives` are for a UD queue pair.
  std::size_t shared_receives = 256;
  std::size_t own_receives = 0;
  std::size_t datagram_receives = 128;  // More than one merged batch of an engine's.
};

// What one end of a connection must learn of the other.
struct QueuePairInfo {
  Qpn qpn{};
  Psn first_psn{};
  std::uint8_t max_reads = 1;   // Reads and atomics that this end serves at once.
  std::uint8_t extensions = 0;  // A provider's own bits; those that both ends have are used.
  // Between engines: what may be sent to this end, in bytes of its socket's buffer.
  std::uint32_t window = 0;
  // The port from which an engine sends, or 0 if that is the port at which it receives.
  std::uint16_t source_port = 0;
};

struct RcParameters {
  Path path;
  std::uint32_t mtu = 0;
  QueuePairInfo remote;
  // How long requests may go unanswered before they fail. A receiver that answers "not ready" is
  // waited for without limit.
  Duration timeout = Duration::max();
  RoceVersion version = RoceVersion::kV2;
  // Whether to use credit, which is for NICs, and must be alike at both ends. With it, a request
  // that needs a receive is refused until the peer has one for it. Immediate data is then the
  // provider's, and a request's must be 0.
  bool credit = false;
};

// Destroying a queue pair drops its sends without completions, and it touches no buffer afterwards.
class RcQueuePair {
 public:
  virtual ~RcQueuePair() = default;
  [[nodiscard]] virtual QueuePairInfo info() const noexcept = 0;
  // Is called once, before the first post. Throws Error.
  virtual void connect(const RcParameters& parameters) = 0;
  // Returns how many of the requests the send queue had room for. They complete in order.
  [[nodiscard]] virtual std::size_t post_send(std::span<const SendRequest> requests) noexcept = 0;
  // Posts a send with no completion of its own: completions of the kind kAcknowledged count it, and
  // its failure is a completion of the kind kFailure. Returns false if the send queue has no room.
  [[nodiscard]] virtual bool post_message(MutableBytes message, Lkey lkey) noexcept = 0;
  // As post_message(), for a message whose end lies in another buffer.
  [[nodiscard]] virtual bool post_gathered(Bytes /*head*/, Lkey /*head_key*/, Bytes /*tail*/,
                                           Lkey /*tail_key*/) noexcept {
    return false;
  }
  // Whether the queue pair has refused a request for lack of credit. A completion of the kind
  // kAcknowledged tells when more has come.
  [[nodiscard]] virtual bool awaits_credit() const noexcept { return false; }
  // The sends that need further calls into the device before they have left. A NIC has none.
  [[nodiscard]] virtual std::size_t unsent() noexcept { return 0; }
  // Whether the queue pair's congestion control is known to compete with other traffic.
  [[nodiscard]] virtual bool competes() const noexcept { return false; }
  // A send may complete some milliseconds after it was delivered, unless this is called.
  virtual void request_ack() noexcept = 0;
  // Enters the error state: all that is posted completes as flushed, and no request is served.
  virtual void abort() noexcept = 0;
  // After abort(): how many of the peer's writes the queue pair is known to have carried out. A NIC
  // does not tell.
  [[nodiscard]] virtual std::uint32_t writes_served() const noexcept { return 0; }
};

struct DatagramTarget {
  Path path;
  Qpn qpn{};
  Qkey qkey{};
  RoceVersion version = RoceVersion::kV2;
  bool afresh = false;  // What was looked up for the path before may no longer hold.
  Qpn source{};         // A number from add_queue(), in place of the queue pair's own number.
};

class UdQueuePair {
 public:
  virtual ~UdQueuePair() = default;
  [[nodiscard]] virtual Qpn qpn() const noexcept = 0;
  // The buffer gets the payload alone: a provider keeps the GRH to itself.
  [[nodiscard]] virtual bool post_receive(const ReceiveRequest& request) noexcept = 0;
  // Each request is a send of at most the path's MTU. Returns how many the send queue had room for.
  [[nodiscard]] virtual std::size_t post_send(const DatagramTarget& target,
                                              std::span<const SendRequest> requests) noexcept = 0;
  // Opens one more socket buffer, and returns a number whose datagrams wait there until they come
  // to this queue pair. The buffer lasts as long as the queue pair. Only an engine has such
  // buffers.
  [[nodiscard]] virtual std::optional<Qpn> add_queue() noexcept { return std::nullopt; }
};

// A device outlives its queue pairs.
class Device {
 public:
  virtual ~Device() = default;
  [[nodiscard]] virtual Capabilities capabilities() const noexcept = 0;
  [[nodiscard]] virtual Domain& domain() noexcept = 0;
  // The UDP port to which peers send.
  [[nodiscard]] virtual std::uint16_t port() const noexcept = 0;

  // Both throw Error.
  [[nodiscard]] virtual std::unique_ptr<RcQueuePair> create_rc(std::size_t send_depth) = 0;
  [[nodiscard]] virtual std::unique_ptr<UdQueuePair> create_ud(Qkey qkey) = 0;

  // Posts to the queue that all RC queue pairs share. Buffers are used in no particular order. A
  // buffer that is not registered for writing is refused here, or fails when it is used.
  [[nodiscard]] virtual bool post_receive(const ReceiveRequest& request) noexcept = 0;

  // Does what is due, fills the front of `completions` and returns the count.
  [[nodiscard]] virtual std::size_t poll(Instant now,
                                         std::span<Completion> completions) noexcept = 0;
  // Adds what to wait for before poll() has more to do.
  virtual void add_wakeups(Wakeups& wakeups) noexcept = 0;
  // A NIC adds the descriptor of its events, which poll() then leaves unread until on_event().
  virtual void add_event_wakeups(Wakeups& /*wakeups*/) noexcept {}
  virtual void on_event() noexcept {}
};

}  // namespace roceway::device
