// A transport's devices: the engine with its socket, and the NICs.
#pragma once

#include <algorithm>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "endpoint/environment.h"
#include "endpoint/local/local_device.h"
#include "endpoint/ud/datagram_credits.h"

namespace roceway::endpoint {

// Says why registered buffers could not be allocated.
[[nodiscard]] std::string explain_shortage(const fabric::Host& host);

class Devices {
 public:
  // The liveness prober answers with `identity`. Throws Error.
  Devices(const Environment& environment, Memory& memory, std::uint32_t identity);
  Devices(const Devices&) = delete;
  Devices& operator=(const Devices&) = delete;

  // In the order of the devices' indices: the engine comes first, and the NICs follow.
  [[nodiscard]] const std::vector<std::unique_ptr<LocalDevice>>& all() const noexcept {
    return devices_;
  }
  [[nodiscard]] LocalDevice& get(std::size_t index) const noexcept { return *devices_[index]; }
  [[nodiscard]] DatagramPort& datagrams(std::size_t index) const noexcept {
    return devices_[index]->datagrams();
  }
  [[nodiscard]] DatagramCredits& credits(std::size_t index) noexcept { return credits_[index]; }
  [[nodiscard]] engine::Socket& socket() const noexcept { return *port_.socket; }
  [[nodiscard]] fabric::LivenessProber& prober() const noexcept { return *port_.prober; }
  // Null unless NICs are to carry the data.
  [[nodiscard]] IdleWatch* idle_watch() const noexcept { return port_.idle_watch.get(); }

  // Whether the device can send on `flow`. The engine opens the flow's socket if need be.
  [[nodiscard]] bool has_flow(std::size_t index, std::uint8_t flow) const noexcept {
    return index != kEngineIndex || port_.socket->source_port(flow) != 0;
  }

  // An idle engine is polled only now and then. While traffic is expected, every poll reads it.
  [[nodiscard]] bool engine_expects_traffic(Instant now) const noexcept {
    return now < expected_until_;
  }
  void expect_traffic(std::size_t index, Instant until) noexcept {
    if (index == kEngineIndex) expected_until_ = std::max(expected_until_, until);
  }
  // A control message has been sent on the device.
  void expect_answer(std::size_t index, Instant now) noexcept {
    expect_traffic(index, now + (devices_.size() == 1 ? kAnswerExpected : kExpectedBesideNics));
  }
  // A datagram with data has been sent or received on the device.
  void expect_more_data(std::size_t index, Instant now, bool both_have_nics) noexcept {
    expect_traffic(index, now + (both_have_nics ? kExpectedBesideNics : kMoreDataExpected));
  }

 private:
  // This time outlasts a first round of pings. A later answer waits only for the next idle poll.
  static constexpr Duration kAnswerExpected = 5ms;
  // This time outlasts a delayed acknowledgement and the tail-loss probe that may follow, so a
  // stream that is in use is read at every poll.
  static constexpr Duration kMoreDataExpected = 200ms;
  // Where NICs are to carry the data, the engine's traffic is only the start of a connection.
  static constexpr Duration kExpectedBesideNics = 500us;

  void open_device(const Environment& environment, Memory& memory,
                   std::unique_ptr<device::Device> device);

  fabric::Port port_;
  std::vector<std::unique_ptr<LocalDevice>> devices_;
  std::deque<DatagramCredits> credits_;  // One for each device.
  Instant expected_until_{};
};

}  // namespace roceway::endpoint
