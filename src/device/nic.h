// RDMA NICs: what a host has, as plain data, and one that is opened.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/counters/counters.h"
#include "base/log.h"
#include "base/os/dma_buf.h"
#include "base/random.h"
#include "base/settings/settings.h"
#include "device/device.h"

namespace roceway::device {

struct Gid {
  unsigned index = 0;
  IpAddress address;
  RoceVersion version = RoceVersion::kV2;
  std::string interface;  // Empty if the interface is in another network namespace.
};

// A table has holes, differs from host to host, and changes when a link flaps. So an index is never
// sent, but looked up by the address each time that it is needed.
inline std::optional<unsigned> find_gid(std::span<const Gid> table, const IpAddress& address,
                                        RoceVersion version) noexcept {
  for (const Gid& gid : table) {
    if (gid.address == address && gid.version == version && !gid.interface.empty())
      return gid.index;
  }
  return std::nullopt;
}

struct NicPort {
  std::string device;
  unsigned port = 1;
  // Why the port cannot be used, with the remedy. Empty if nothing is known against it.
  std::string problem;
  std::uint32_t mtu = 0;  // The MTU is 0 unless this is a RoCE port that is up.
  std::vector<Gid> gids;
  std::uint32_t speed = 0;  // In Mb/s. A port that is down does not tell, and has 0.
  // The class that the administrator has set for the port.
  std::optional<std::uint8_t> traffic_class{};

  [[nodiscard]] std::string name() const { return device + " port " + std::to_string(port); }
};

// One port of a NIC with a protection domain. The port's devices share the domain, and the Nic
// outlives them.
class Nic : public Domain {
 public:
  [[nodiscard]] virtual Capabilities capabilities() const noexcept = 0;
  // As register_memory(). Work requests name the memory by its address, which need not be mapped.
  [[nodiscard]] virtual std::optional<Region> register_dma_buf(const DmaBuf& /*exported*/,
                                                               MutableBytes /*memory*/,
                                                               Access /*access*/) noexcept {
    return std::nullopt;
  }
  // Throws Error.
  [[nodiscard]] virtual std::unique_ptr<Device> create_device() = 0;
  // "mlx5_0 port 1, GID 3, RoCE v2".
  [[nodiscard]] virtual std::string describe(const IpAddress& address,
                                             RoceVersion version) const = 0;
};

// The references are borrowed.
struct NicOptions {
  const Settings& settings;
  Counters& counters;
  Log& log;
  Random& random;
  std::uint8_t traffic_class = 0;
  std::size_t job_size = 1;  // Queues are made large enough for so many ranks.
};

// Every port of every RDMA device, also those that cannot be used.
[[nodiscard]] std::vector<NicPort> list_nics();
// Throws Error, which gives the cause and the remedy, and does not name the port.
[[nodiscard]] std::unique_ptr<Nic> open_nic(const NicPort& port, const NicOptions& options);

}  // namespace roceway::device
