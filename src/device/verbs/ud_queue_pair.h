// A NIC's UD queue pair.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "base/os/pages.h"
#include "device/verbs/address_handles.h"
#include "device/verbs/device.h"
#include "device/verbs/queue_pair.h"

namespace roceway::verbs {

class UdQueuePair final : public device::UdQueuePair, public QueuePair {
 public:
  // Throws Error.
  UdQueuePair(Device& on, Qkey qkey);
  ~UdQueuePair() override { destroy(); }

  [[nodiscard]] Qpn qpn() const noexcept override { return Qpn{number()}; }
  [[nodiscard]] bool post_receive(const device::ReceiveRequest& request) noexcept override;
  [[nodiscard]] std::size_t post_send(
      const device::DatagramTarget& target,
      std::span<const device::SendRequest> requests) noexcept override;

 private:
  static constexpr std::uint32_t kSendDepth = 128;
  // The NIC puts the packet's IP header before the payload.
  using RouteHeader = std::array<std::byte, 40>;

  void start(Qkey qkey);
  void on_completion(const ibv_wc& work) noexcept override;
  [[nodiscard]] ibv_ah* address_handle(const device::DatagramTarget& target) noexcept;

  std::vector<void*> contexts_;  // One for each receive.
  Pages header_pages_{allocate_pages(contexts_.size() * sizeof(RouteHeader))};
  std::span<RouteHeader> headers_{reinterpret_cast<RouteHeader*>(header_pages_.get()),
                                  contexts_.size()};
  MemoryRegion headers_region_;
  std::vector<std::uint32_t> free_;
  AddressHandles addresses_{owner().nic()};
};

}  // namespace roceway::verbs
