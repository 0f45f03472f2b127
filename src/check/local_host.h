// This host's part in a check: what it tells the other hosts of itself, and what it measures.
#pragma once

#include <optional>
#include <vector>

#include "check/check.h"
#include "check/endpoint.h"
#include "fabric/system_host.h"

namespace roceway::check {

class LocalHost {
 public:
  // Surveys the host and opens its ports. If that fails, info() has the problem and the host
  // measures nothing, so that the rest are still checked. Its limits are judged for a job on so
  // many `hosts`. Borrows `setup`.
  LocalHost(const Setup& setup, std::uint32_t hosts);

  [[nodiscard]] const HostInfo& info() const noexcept { return info_; }
  // The addresses from which probes have come.
  [[nodiscard]] std::vector<IpAddress> heard() const;

  // Answers the other hosts' probes, and may block until one of `wakeups`.
  void serve(const Wakeups& wakeups);
  // Measures those paths that `plan` asks for from this host, which is `from`, to the host `to`.
  [[nodiscard]] std::vector<Measurement> measure_paths(const Fabric& fabric, const Plan& plan,
                                                       std::uint32_t from, std::uint32_t to);

 private:
  // Throws Error.
  void open(const Setup& setup);
  void fill_in_info(const Setup& setup, std::uint32_t hosts);

  HostInfo info_;
  std::optional<fabric::Survey> survey_;
  std::optional<fabric::SystemHost> system_;  // Knows the routes that a job would take.
  std::optional<Endpoint> endpoint_;          // Empty if the host cannot take part.
};

}  // namespace roceway::check
