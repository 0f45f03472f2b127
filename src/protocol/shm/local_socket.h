// Datagrams and file descriptors between ranks of a host that cannot see each other in /proc.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "base/os/descriptor.h"
#include "base/os/spare_descriptor.h"
#include "base/random.h"
#include "base/time.h"
#include "progress/idle_watch.h"
#include "progress/keeper.h"

namespace roceway::protocol {

struct LocalAddress {
  std::uint64_t secret = 0;   // A datagram must quote it, since any user can send to the socket.
  std::uint32_t name = 0;     // Zero if the rank has no socket.
  std::uint32_t network = 0;  // A hash of the kernel's boot and the network namespace, or zero.

  [[nodiscard]] bool reaches(const LocalAddress& other) const noexcept {
    return network != 0 && network == other.network;
  }
};

// A datagram socket with an abstract name. That needs no file system, so it works across user, PID,
// IPC, mount and UTS namespaces, and the kernel takes the name away when its owner ends.
class LocalSocket {
 public:
  enum class Kind : std::uint64_t {
    kWake,
    kRing,        // Brings the file of a ring that the sender writes.
    kAskSegment,  // Asks for the segment of `token`.
    kSegment,     // Answers kAskSegment, with the segment's file if that can be sent.
  };
  struct Datagram {
    Kind kind{};
    std::uint64_t token = 0;
    std::uint64_t secret = 0;  // post() fills in `secret` and `sender`.
    LocalAddress sender{};
  };
  // Returns false if the datagram cannot be acted on, and the rank therefore cannot go on.
  using Handler = std::function<bool(const Datagram& datagram, const Descriptor& file)>;

  explicit LocalSocket(SpareDescriptor& spare) noexcept : spare_{spare} {}

  // If the socket cannot be opened, its address stays empty.
  void open(Random& random);
  // Has a thread say when a poll is due, for a rank whose polls make no other system call. Throws
  // Error.
  void watch() {
    if (socket_ && IdleWatch::would_run()) watch_.emplace();
  }
  [[nodiscard]] const LocalAddress& address() const noexcept { return address_; }

  // A datagram that finds no room is kept, with a copy of `file`, and sent by a later poll. Returns
  // false if the datagram will never arrive.
  bool post(const LocalAddress& to, Datagram datagram, int file = -1) noexcept;
  [[nodiscard]] bool has_unsent(const LocalAddress& to) const noexcept;
  // True only on the kernel's word, never because this process lacks the means to ask.
  [[nodiscard]] bool has_closed(const LocalAddress& other) const noexcept;

  // Datagrams are rare and a poll costs a system call, so a poll is due only now and then.
  [[nodiscard]] bool poll_is_due(Instant now) const noexcept {
    return now >= next_poll_ || (watch_ && !watch_->is_quiet());
  }
  // Returns false if `handler` has returned false.
  [[nodiscard]] bool poll(Instant now, const Handler& handler);
  void add_wakeups(Wakeups& wakeups) noexcept;

 private:
  enum class Outcome : std::uint8_t { kSent, kNoRoom, kRefused };
  struct Unsent {
    std::uint32_t to = 0;
    Datagram datagram;
    Descriptor file;
  };

  [[nodiscard]] Outcome send(std::uint32_t to, const Datagram& datagram, int file) const noexcept;

  SpareDescriptor& spare_;
  Descriptor socket_;
  std::optional<IdleWatch> watch_;
  LocalAddress address_;
  std::vector<Unsent> unsent_;
  Instant next_poll_ = kNever;
};

}  // namespace roceway::protocol
