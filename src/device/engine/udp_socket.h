// The engine's socket on a real network. It needs no privilege.
#pragma once

#include <array>
#include <deque>
#include <memory>
#include <vector>

#include "base/counters.h"
#include "base/descriptor.h"
#include "device/engine/socket.h"

namespace roceway::engine {

// One socket serves every address of both families, so an idle poll is one system call. It stays
// unconnected and sets DF: only then is the IP ID, which the ICRC covers, known to be 0.
class UdpSocket final : public Socket {
 public:
  struct Options {
    std::vector<IpAddress> addresses;
    std::uint16_t port = 0;  // 0 takes any.
    std::size_t buffer_size = 0;
    bool offload = true;
    std::uint8_t traffic_class = 0;
  };

  // Returns null if the port is taken. Throws Error for anything else.
  [[nodiscard]] static std::unique_ptr<UdpSocket> open(const Options& options, Counters& counters);

  [[nodiscard]] std::uint16_t port() const noexcept override { return port_; }
  [[nodiscard]] std::span<const IpAddress> addresses() const noexcept override {
    return options_.addresses;
  }
  [[nodiscard]] std::size_t capacity() const noexcept override { return capacity_; }
  [[nodiscard]] bool can_segment() const noexcept override { return can_segment_; }
  void send(const device::Path& path, Bytes data, std::size_t segment_size) noexcept override;
  [[nodiscard]] bool writable() noexcept override { return stalled_.empty() || send_stalled(); }
  [[nodiscard]] bool receive(Arrival& arrival) noexcept override;
  void add_wakeups(Wakeups& wakeups) noexcept override;

 private:
  static constexpr std::size_t kSmall = 1024;

  // A copy of a send that found the send buffer full.
  struct Stalled {
    device::Path path;
    std::vector<std::byte> data;
    std::size_t segment_size = 0;
  };

  UdpSocket(Descriptor descriptor, const Options& options, Counters& counters);
  // Returns whether fragments could be forbidden.
  bool set_options() noexcept;
  // Returns false if the send buffer is full.
  bool try_send(const device::Path& path, Bytes data, std::size_t segment_size) noexcept;
  [[gnu::cold]] void stall(const device::Path& path, Bytes data, std::size_t segment_size);
  [[gnu::cold]] bool send_stalled() noexcept;
  [[nodiscard]] Instant stuck_at() const noexcept;
  void replace_descriptor() noexcept;

  void set_quiet(bool quiet) noexcept;
  [[nodiscard]] bool receive_plain(Arrival& arrival) noexcept;
  [[nodiscard]] bool receive_with_notes(Arrival& arrival) noexcept;

  Descriptor descriptor_;
  Options options_;
  Counters& counters_;
  std::uint16_t port_ = 0;
  std::size_t capacity_ = 0;
  bool can_segment_ = false;
  bool can_merge_ = false;
  bool quiet_ = false;        // Only small packets have come and gone for a while.
  bool merged_left_ = false;  // It has stopped merging, and has not been empty since.
  std::uint64_t small_in_a_row_ = 0;
  std::uint32_t overflows_ = 0;  // The kernel's count, as last seen.
  std::deque<Stalled> stalled_;
  Instant moved_{};  // When they began to wait, or one last went.
  alignas(64) std::array<std::byte, 65'536> bounce_{};
};

}  // namespace roceway::engine
