// Asks a silent peer's kernel what has become of the peer, and answers the same questions from
// peers.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "device/work.h"
#include "progress/wakeups.h"

namespace roceway::fabric {

enum class Question : std::uint8_t {
  // A TCP connection, which waits in the kernel's accept queue until the process answers.
  kProcess,
  // A TCP handshake that takes no place in the accept queue, and so is answered when the queue is
  // full.
  kListener,
  // An empty UDP datagram at each poll, which the kernel refuses if no process has the port.
  kUdpPort,
};

// What a probe has found out about the peer. Of the answers on several paths the last in this order
// prevails, and those from kListening on prove that the peer's process exists.
enum class Presence : std::uint8_t {
  kGone,         // Another process has the peer's port, or the UDP port is refused.
  kUnreachable,  // The peer's host does not answer.
  kAsking,       // Too early to say.
  kUnasked,      // This process lacks a descriptor, a port or memory to ask with.
  kRefused,      // The TCP port is refused, by the peer's kernel or by a firewall.
  kListening,    // The peer's kernel holds the TCP port.
  kRunning,      // The process answered.
  kStopped,      // The kernel took the question, and the process has not yet answered.
};

class LivenessProbe {
 public:
  virtual ~LivenessProbe() = default;
  // Only kAsking and kStopped change at a later call.
  [[nodiscard]] virtual Presence poll() noexcept = 0;
};

class LivenessProber {
 public:
  virtual ~LivenessProber() = default;
  // Answers the peers whose questions are waiting.
  virtual void serve() noexcept = 0;
  // `identity` is what the peer's prober was opened with: another process may have its port by now.
  [[nodiscard]] virtual std::unique_ptr<LivenessProbe> ask(Question question,
                                                           const device::Path& path,
                                                           std::uint32_t identity) = 0;
  // The address from which the peer saw a question come, if that was not `path.local`.
  [[nodiscard]] virtual std::optional<IpAddress> translation_on(
      const device::Path& /*path*/) const noexcept {
    return std::nullopt;
  }
  virtual void add_wakeups(Wakeups& wakeups) noexcept = 0;
};

}  // namespace roceway::fabric
