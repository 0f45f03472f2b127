// The network that the script `links` makes in the guest, and the stations that a test puts on it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "device/nic.h"
#include "test/device/engine/engine_host.h"
#include "test/device/station.h"

namespace roceway::test {

// Hosts 1 and 3 are a Soft-RoCE device. Host 2 is across a veth pair, in the namespace "far".
struct Subnet {
  const char* device;
  const char* interface;
  const char* prefix;
  bool lossy = false;

  [[nodiscard]] IpAddress host(int number) const;
};

inline constexpr Subnet kIpv4{"rxe_clean", "clean", "10.78.1."};
inline constexpr Subnet kIpv6{"rxe_clean", "clean", "fd78:1::"};
inline constexpr Subnet kVlan{"rxe_clean", "tagged", "10.78.2."};
inline constexpr Subnet kLossyIpv4{"rxe_lossy", "lossy", "10.78.3.", true};
inline constexpr Subnet kLossyIpv6{"rxe_lossy", "lossy", "fd78:3::", true};
// This interface starts with no address, and leads nowhere. Tests may change it.
inline constexpr Subnet kSpare{"rxe_spare", "spare", "10.78.4."};

// The subnet's port as list_nics() has it now. Throws Error if it is not there.
[[nodiscard]] device::NicPort find_port(const Subnet& subnet);

class RecordedLog final : public Log {
 public:
  RecordedLog() noexcept : Log{LogLevel::kWarning} {}

  std::vector<std::string> lines;

 private:
  void write(const std::string& line) override { lines.push_back(line); }
};

struct NicHost {
  NicHost(const device::NicPort& port, const IpAddress& ip, Settings its_settings = {},
          std::size_t job_size = 2);

  Settings settings;
  Counters counters;
  RecordedLog log;
  SystemRandom random;
  std::unique_ptr<device::Nic> nic;
  std::unique_ptr<device::Device> device;
  Station station;
};

// Host 2, on the port to which NICs send.
struct FarEngine : EngineHost {
  FarEngine(const Subnet& subnet, std::uint32_t mtu);
};

}  // namespace roceway::test
