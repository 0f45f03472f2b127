// Takes the sends and datagrams of a check on one device, and notes those that are intact.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "device/device.h"

namespace roceway::check {

// A message of any size is the start of one pattern.
class MessageSink {
 public:
  static constexpr Qkey kKey{0x4368'6563};
  static constexpr std::size_t kLargestMessage = std::size_t{8} << 10;

  // Borrows `device`. Throws Error.
  explicit MessageSink(device::Device& device);
  MessageSink(const MessageSink&) = delete;
  MessageSink& operator=(const MessageSink&) = delete;
  ~MessageSink();

  // The UD queue pair. It is null if the device has none, and a job then sends its datagrams
  // through the engine.
  [[nodiscard]] device::UdQueuePair* datagrams() const noexcept { return datagrams_.get(); }
  [[nodiscard]] device::SendRequest message(std::size_t size, void* context) noexcept;

  // Resets the counts for a new connection.
  void start() noexcept;
  // Datagrams count only if their completion names `source`, since a job replies to the queue pair
  // that is named there.
  void expect_datagrams_from(Qpn source) noexcept { source_ = source; }
  void on_receive(const device::Completion& completion) noexcept;
  [[nodiscard]] std::uint32_t sends() const noexcept { return sends_; }
  [[nodiscard]] std::uint32_t largest_datagram() const noexcept { return largest_datagram_; }

 private:
  [[nodiscard]] device::ReceiveRequest receive_at(std::byte* buffer) const noexcept {
    return {buffer, {buffer, kLargestMessage}, region_.lkey};
  }

  device::Device& device_;
  std::vector<std::byte> memory_;  // The pattern, and then the buffers.
  device::Region region_;
  std::unique_ptr<device::UdQueuePair> datagrams_;
  Qpn source_{};
  std::uint32_t sends_ = 0;
  std::uint32_t largest_datagram_ = 0;
};

}  // namespace roceway::check
