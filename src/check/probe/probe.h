// The UDP datagrams with which one host of a check examines the path to another.
#pragma once

#include <bitset>
#include <cstdint>
#include <optional>

#include "base/bytes.h"
#include "device/device.h"

namespace roceway::check {

struct Probe {
  enum class Kind : std::uint8_t {
    kFill,   // A probe that is only counted, padded to the size under test.
    kCount,  // How many fills of the batch have come, and with which traffic class did this probe?
    kConnect,  // Connect a queue pair to the one named here.
    kEcho,     // Sent on flow `number`. Which flows of the batch have come?
    kAnswer,   // Answers any request, with its token, batch and number.
    // Datagrams will come from this queue pair. To which shall they go? How many sends of the
    // connection have come (`count`), and how large a datagram (`address`)?
    kMessageCount,
  };
  static constexpr std::size_t kSize = 48;
  static constexpr std::uint32_t kMostFills = 1U << 15;  // The most fills in one batch.
  // The number of flows that are tried. So many miss one bad route of sixteen less than twice in a
  // hundred times.
  static constexpr std::uint32_t kFlows = 64;

  Kind kind = Kind::kFill;
  std::uint64_t token = 0;  // The HostInfo::token of the host that answers.
  std::uint32_t batch = 0;
  std::uint32_t number = 0;

  std::uint32_t count = 0;
  std::uint8_t traffic_class = 0;

  // The parameters of a connection. In an answer, an MTU of 0 is a refusal.
  device::QueuePairInfo queue_pair{};
  std::uint16_t mtu = 0;
  std::uint16_t engine_port = 0;  // 0 for a connection between NICs.
  bool roce_v1 = false;
  Rkey rkey{};
  std::uint64_t address = 0;  // In the answer to an echo, a bit for each flow that has come.

  // Fills all of `datagram`, which has at least kSize bytes.
  void encode(MutableBytes datagram) const noexcept;
  // Returns nothing for a datagram that is no probe, or has damaged padding.
  [[nodiscard]] static std::optional<Probe> decode(Bytes datagram) noexcept;
};

// The receiving end of fills, counts and echoes. One host at a time sends them.
class ProbeCounter {
 public:
  // Returns the answer, if `probe` gets one. `traffic_class` is the class that it arrived with.
  [[nodiscard]] std::optional<Probe> on_probe(Probe probe, std::uint8_t traffic_class) noexcept;

 private:
  std::uint32_t batch_ = 0;
  std::uint32_t earlier_batch_ = 0;
  std::bitset<Probe::kMostFills> fills_;
  std::uint32_t echo_batch_ = 0;
  std::uint64_t echoes_ = 0;  // A bit for each flow.
};

}  // namespace roceway::check
