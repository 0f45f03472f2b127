// One port of a NIC through libibverbs: its context, its protection domain and its limits.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/containers/list.h"
#include "device/nic.h"
#include "device/verbs/gid_table.h"
#include "device/verbs/handles.h"

namespace roceway::verbs {

class Device;
class QueuePair;

// The limits as the device gives them, less what the setting nic_limits takes away.
struct Limits {
  bool shared_queue = false;
  bool atomics = false;
  bool datagrams = false;
  // A queue pair may ask for so much inline data. It can still be granted less.
  std::uint32_t max_inline = 0;
  std::uint32_t max_inline_datagram = 0;
  std::uint32_t max_work = 0;         // In one queue of a queue pair.
  std::uint32_t max_shared_work = 0;  // In the shared receive queue.
  std::uint32_t max_completions = 0;
  std::uint32_t max_addresses = 0;
  std::uint8_t reads_served = 1;
  std::uint8_t reads_started = 1;
  std::size_t max_message = 0;
  bool gathers = false;
};

class Nic final : public device::Nic {
 public:
  // Throws Error.
  Nic(const device::NicPort& port, const device::NicOptions& options);

  [[nodiscard]] std::optional<device::Region> register_memory(
      MutableBytes memory, device::Access access) noexcept override;
  [[nodiscard]] std::optional<device::Region> register_dma_buf(
      const DmaBuf& exported, MutableBytes memory, device::Access access) noexcept override;
  void deregister(const device::Region& region) noexcept override;
  [[nodiscard]] device::Capabilities capabilities() const noexcept override;
  [[nodiscard]] std::unique_ptr<device::Device> create_device() override;
  [[nodiscard]] std::string describe(const IpAddress& address,
                                     device::RoceVersion version) const override;

  // The rest is for the NIC's devices and their queue pairs.
  [[nodiscard]] ibv_context* context() const noexcept { return context_.get(); }
  [[nodiscard]] ibv_pd* protection() const noexcept { return protection_.get(); }
  [[nodiscard]] std::uint8_t port() const noexcept { return port_; }
  [[nodiscard]] const Limits& limits() const noexcept { return limits_; }
  [[nodiscard]] const device::NicOptions& options() const noexcept { return options_; }
  // How many RC queue pairs a device is to have room for.
  [[nodiscard]] std::size_t most_queue_pairs() const noexcept;
  // The address vector for a path, with a flow label of its own, so that ECMP spreads connections.
  // Throws Error.
  [[nodiscard]] ibv_ah_attr address(const device::Path& path, device::RoceVersion version);
  // What was made from address() has been refused, perhaps for a GID that has moved.
  void forget_gids() noexcept { gids_.forget(); }
  // Throws the Error for a call of libibverbs that has failed with `error`.
  [[noreturn]] void refuse(const std::string& what, int error) const;
  // Only one reader gets each event, so this hands them to the devices that they concern.
  void read_events() noexcept;
  // Waits briefly for a queue pair in its error state to be done with the shared receive queue.
  void await_last_receive(const QueuePair& queue_pair) noexcept;
  // Whether the NIC has failed for good. What is asked of it from then on seems to succeed and
  // carries nothing, so that its paths fall silent like any others, and the rank's other NICs are
  // not held up.
  [[nodiscard]] bool is_dead() const noexcept { return dead_; }

 private:
  [[nodiscard]] unsigned flags_for(device::Access access) const noexcept;
  // Takes what libibverbs gave, null included.
  [[nodiscard]] std::optional<device::Region> on_registered(ibv_mr* region) noexcept;

  void read_limits();
  void probe_queue_pairs();
  void on_event(const ibv_async_event& event) noexcept;
  void tell(const std::string& news) noexcept;
  void die(const std::string& cause) noexcept;

  device::NicOptions options_;
  std::string name_;
  std::uint8_t port_;
  Context context_;
  ProtectionDomain protection_;
  Limits limits_;
  std::size_t datagram_receives_ = 0;
  mutable GidTable gids_;
  bool dead_ = false;
  bool tells_last_receive_ = true;  // True until such an event is awaited in vain.
  List<Device> devices_;
  // The first device is made with the NIC, so that a refusal comes while another NIC can still be
  // chosen.
  std::unique_ptr<device::Device> first_device_;
};

// Reading the descriptor then never waits.
void make_non_blocking(int descriptor) noexcept;

}  // namespace roceway::verbs
