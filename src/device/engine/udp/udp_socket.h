// The engine's socket on a real network. It needs no privilege.
#pragma once

#include <sys/epoll.h>

#include <array>
#include <deque>
#include <memory>
#include <vector>

#include "base/counters/counters.h"
#include "base/os/descriptor.h"
#include "device/engine/udp/socket.h"
#include "device/engine/udp/splicer.h"
#include "device/engine/udp/udp_flows.h"
#include "device/engine/udp/udp_queue.h"

namespace roceway::engine {

// Each queue is a kernel socket that serves every address of both families. Several form a
// SO_REUSEPORT group, and one of them sends flow 0. Each socket stays unconnected and sets DF: only
// then is the IP ID, which the ICRC covers, known to be 0.
class UdpSocket final : public Socket {
 public:
  struct Options {
    std::vector<IpAddress> addresses;
    std::uint16_t port = 0;  // With 0, the kernel chooses.
    std::size_t buffer_size = 0;
    bool offload = true;
    std::uint8_t traffic_class = 0;
    std::uint32_t steering_key = 0x9e37'79b9;
    // The range in which further flows find their ports. Without it there are no further flows.
    PortRange ports{};
  };

  // Returns null if the port is taken. Throws Error for anything else.
  [[nodiscard]] static std::unique_ptr<UdpSocket> open(const Options& options, Counters& counters);

  [[nodiscard]] std::uint16_t port() const noexcept override { return port_; }
  [[nodiscard]] std::uint16_t source_port(std::uint8_t flow) noexcept override;
  [[nodiscard]] std::span<const IpAddress> addresses() const noexcept override {
    return options_.addresses;
  }
  void add_address(const IpAddress& address) override { options_.addresses.push_back(address); }
  [[nodiscard]] std::size_t capacity() const noexcept override { return capacity_; }
  [[nodiscard]] bool can_segment() const noexcept override { return can_segment_; }
  [[nodiscard]] std::uint32_t steering_key() const noexcept override {
    return options_.steering_key | 1;
  }
  [[nodiscard]] bool open_queues(std::size_t count) noexcept override;
  [[nodiscard]] bool send(const device::Path& path, Bytes data, std::size_t segment_size,
                          std::size_t queue) noexcept override;
  [[nodiscard]] bool can_lend() const noexcept override {
    return splicer_.usable() && stalled_.empty() && !batch_was_refused_;
  }
  [[nodiscard]] bool lend(const device::Path& path, Bytes data, std::size_t segment_size,
                          std::size_t queue) noexcept override;
  [[nodiscard]] bool writable() noexcept override { return stalled_.empty() || send_stalled(); }
  [[nodiscard]] bool receive(MutableBytes space, Arrival& arrival) noexcept override;
  void add_wakeups(Wakeups& wakeups) noexcept override;

 private:
  enum class Sent : std::uint8_t { kDone, kFull, kNoBatches };

  // A copy of a send that found the send buffer full.
  struct Stalled {
    device::Path path;
    std::vector<std::byte> data;
    std::size_t segment_size = 0;
  };

  UdpSocket(Descriptor descriptor, const Options& options, Counters& counters);
  // Returns whether fragments could be forbidden.
  bool set_options(const Descriptor& socket) const noexcept;
  [[nodiscard]] bool add_queue() noexcept;
  [[nodiscard]] int sender_for(const device::Path& path) const noexcept {
    return (path.flow == 0 ? queues_[sender_].descriptor() : flows_.socket(path.flow)).get();
  }
  // Returns the system call's result.
  [[nodiscard]] long send_message(const device::Path& path, Bytes data, std::size_t segment_size,
                                  int flags) noexcept;
  [[nodiscard]] Sent try_send(const device::Path& path, Bytes data,
                              std::size_t segment_size) noexcept;
  [[gnu::cold]] void stall(const device::Path& path, Bytes data, std::size_t segment_size);
  [[gnu::cold]] bool send_stalled() noexcept;
  [[nodiscard]] Instant stuck_at() const noexcept;
  void change_sender() noexcept;

  Options options_;
  Counters& counters_;
  std::uint16_t port_ = 0;
  std::size_t capacity_ = 0;
  bool can_segment_ = false;
  bool batch_was_refused_ = false;  // The kernel refused the last batch that was tried.
  std::vector<UdpQueue> queues_;
  UdpFlows flows_{options_.ports};
  std::size_t sender_ = 0;
  std::size_t current_ = 0;  // The queue of the last packet, in either direction.
  unsigned run_ = 0;
  Descriptor poller_;                    // An epoll set of all queues, once there are several.
  std::array<epoll_event, 64> ready_{};  // The last answer of `poller_`.
  std::size_t ready_count_ = 0;
  std::size_t next_ready_ = 0;
  Splicer splicer_;
  std::deque<Stalled> stalled_;
  Instant moved_{};  // When the stalled sends began to wait, or one of them last went.
};

}  // namespace roceway::engine
