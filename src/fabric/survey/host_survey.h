// All that this host could carry traffic on, with the reason for each part that a job leaves out.
#pragma once

#include <string>
#include <vector>

#include "fabric/host.h"
#include "fabric/nic/traffic_class.h"
#include "fabric/survey/host_limits.h"
#include "netlink/links.h"

namespace roceway::fabric {

// A rank opens only the NICs near it. A survey opens every NIC that some rank might, in the same
// way.
class Survey {
 public:
  // Borrows `settings`. Throws Error only if the interfaces cannot be listed.
  explicit Survey(const Settings& settings);
  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;

  // Why no job could start here, if so.
  [[nodiscard]] const std::string& problem() const noexcept { return problem_; }
  [[nodiscard]] std::span<const netlink::Interface> links() const noexcept { return links_; }
  // The rails that may be used. Rail::nic is an index into nics(), plus one.
  [[nodiscard]] std::span<const Rail> rails() const noexcept { return rails_; }
  [[nodiscard]] std::span<const OpenNic> nics() const noexcept { return nics_; }
  // Every port of every RDMA device. The ports with no `problem` are open.
  [[nodiscard]] std::span<const device::NicPort> ports() const noexcept { return ports_; }
  [[nodiscard]] const TrafficClass& traffic_class() const noexcept { return traffic_class_; }

  [[nodiscard]] const netlink::Interface* link_of(const Rail& rail) const;
  [[nodiscard]] const Rail* rail_at(const netlink::Interface& link, const IpAddress& address) const;
  // The RDMA port of `rail`, which must have a NIC.
  [[nodiscard]] const device::NicPort& port_of(const Rail& rail) const noexcept {
    return ports_[port_of_nic_[rail.nic - 1]];
  }
  // The open NIC of one of ports(), or null if that port is not used.
  [[nodiscard]] const OpenNic* nic_of(const device::NicPort& port) const noexcept;
  // Why `address` is no rail, or without an address why the interface has no rail. The text
  // includes the remedy.
  [[nodiscard]] std::string why_unused(const netlink::Interface& link,
                                       const IpAddress* address = nullptr) const;
  // The host's limits, judged for a job with a rank on each processor of so many hosts.
  [[nodiscard]] std::vector<Limit> limits(std::uint64_t hosts) const;

 private:
  // A survey reports through each port's `problem`, and prints nothing.
  class SilentLog final : public Log {
   public:
    SilentLog() noexcept : Log{LogLevel::kError} {}

   private:
    void write(const std::string& /*line*/) override {}
  };

  void try_port(std::size_t index, std::span<const Rail> all);

  const Settings& settings_;
  SilentLog log_;
  Counters counters_;
  SystemRandom random_;
  std::string problem_;
  std::vector<netlink::Interface> links_;
  std::vector<Rail> rails_;
  std::vector<device::NicPort> ports_;
  TrafficClass traffic_class_;
  std::vector<OpenNic> nics_;
  std::vector<std::size_t> port_of_nic_;
};

}  // namespace roceway::fabric
