// A port's GIDs, kept so that meeting a peer asks nothing of the device.
#pragma once

#include <infiniband/verbs.h>

#include <optional>
#include <vector>

#include "device/nic.h"

namespace roceway::verbs {

class GidTable {
 public:
  GidTable() = default;
  // `slots` is the length of the port's table.
  GidTable(ibv_context* context, unsigned port, unsigned slots) noexcept
      : context_{context}, port_{port}, slots_{slots} {}

  // The port's RoCE GIDs as they are now.
  [[nodiscard]] std::vector<device::Gid> read() const;
  // The index of a GID. The table is read only if it is not known.
  [[nodiscard]] std::optional<unsigned> find(const IpAddress& address, device::RoceVersion version);
  // The table has changed, or may have.
  void forget() noexcept { known_.reset(); }

 private:
  [[nodiscard]] std::vector<ibv_gid_entry> read_entries() const;

  ibv_context* context_ = nullptr;
  unsigned port_ = 0;
  unsigned slots_ = 0;
  std::optional<std::vector<device::Gid>> known_;
};

}  // namespace roceway::verbs
