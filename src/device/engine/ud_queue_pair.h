// An engine's UD queue pair.
#pragma once

#include <vector>

#include "base/containers/ring.h"
#include "base/counters/counters.h"
#include "device/device.h"
#include "device/engine/key_table.h"
#include "device/engine/receive_queue.h"
#include "wire/packet.h"

namespace roceway::engine {

class Engine;

class UdQueuePair final : public device::UdQueuePair {
 public:
  UdQueuePair(Engine& engine, const KeyTable& keys, Ring<device::Completion>& completions,
              Counters& counters, Qpn qpn, Qkey qkey) noexcept
      : engine_{engine},
        keys_{keys},
        completions_{completions},
        counters_{counters},
        qpn_{qpn},
        qkey_{qkey} {}
  ~UdQueuePair() override;

  [[nodiscard]] Qpn qpn() const noexcept override { return qpn_; }
  [[nodiscard]] bool post_receive(const device::ReceiveRequest& request) noexcept override;
  [[nodiscard]] std::size_t post_send(
      const device::DatagramTarget& target,
      std::span<const device::SendRequest> requests) noexcept override;
  [[nodiscard]] std::optional<Qpn> add_queue() noexcept override;

  void on_packet(const device::Path& path, const wire::Packet& packet, bool marked) noexcept;

 private:
  Engine& engine_;
  const KeyTable& keys_;
  Ring<device::Completion>& completions_;
  Counters& counters_;
  Qpn qpn_;
  Qkey qkey_;
  std::vector<Qpn> further_qpns_;
  ReceiveQueue receives_;
};

}  // namespace roceway::engine
