// The machine that the process runs on.
#pragma once

#include <vector>

#include "base/os/spare_descriptor.h"
#include "base/settings/settings.h"
#include "fabric/host.h"
#include "fabric/nic/open_nics.h"
#include "netlink/link_monitor.h"

namespace roceway::fabric {

class SystemHost final : public Host {
 public:
  // Borrows `settings`. Throws Error.
  explicit SystemHost(const Settings& settings);
  // Until this is called, the host has no NICs and no traffic class. The call warns of a missing
  // rail or NIC, and borrows the arguments. Throws Error.
  void open_nics(Counters& counters, Log& log, std::size_t job_size = 1);

  [[nodiscard]] Instant now() const noexcept override { return std::chrono::steady_clock::now(); }
  [[nodiscard]] Duration wall_offset() const noexcept override {
    return std::chrono::system_clock::now().time_since_epoch() - now().time_since_epoch();
  }
  [[nodiscard]] const std::string& name() const noexcept override { return name_; }
  [[nodiscard]] Random& random() noexcept override { return random_; }
  [[nodiscard]] std::span<const Rail> rails() const noexcept override { return rails_; }
  [[nodiscard]] unsigned follow_links() noexcept override;
  void add_link_wakeups(Wakeups& wakeups) const noexcept override {
    if (monitor_ && monitor_->descriptor() >= 0) wakeups.when_readable(monitor_->descriptor());
  }
  [[nodiscard]] std::span<const OpenNic> nics() const noexcept override { return nics_; }
  [[nodiscard]] std::optional<IpAddress> source_for(const IpAddress& remote) const override;
  [[nodiscard]] bool leads_to(const Rail& rail, const IpAddress& remote) const override;
  [[nodiscard]] Port open_port(std::uint32_t identity, Counters& counters) override;

 private:
  // Appends the rails that have come up, and returns whether there were any. Throws Error.
  bool add_new_rails();

  const Settings& settings_;
  std::string name_;
  std::optional<netlink::LinkMonitor>
      monitor_;  // Empty if the ports are bound to a single address.
  std::vector<Rail> rails_;
  bool stale_ = false;  // Links may have changed since they were listed.
  unsigned changes_ = 0;
  Instant routes_expected_until_{};
  SystemRandom random_;
  std::uint8_t traffic_class_ = 0;
  std::vector<OpenNic> nics_;
  // Lent to route lookups, as a route that cannot be looked up would seem not to exist.
  mutable SpareDescriptor spare_;
};

}  // namespace roceway::fabric
