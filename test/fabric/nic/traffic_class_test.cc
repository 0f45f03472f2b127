#include "fabric/nic/traffic_class.h"

#include <gtest/gtest.h>

#include <vector>

namespace roceway::fabric {
namespace {

class TrafficClassChoice : public testing::Test {
 protected:
  void add_port(const char* address, std::uint8_t traffic_class) {
    device::NicPort& port = ports.emplace_back();
    port.device = "mlx5_" + std::to_string(ports.size());
    port.gids.push_back({0, *IpAddress::parse(address), device::RoceVersion::kV2, "absent0"});
    port.traffic_class = traffic_class;
  }
  [[nodiscard]] TrafficClass chosen() const { return choose_traffic_class(settings, rails, ports); }

  Settings settings;
  std::vector<Rail> rails{{.interface = "absent0", .address = *IpAddress::parse("10.1.0.1")}};
  std::vector<device::NicPort> ports;
};

TEST_F(TrafficClassChoice, IsThatOfUcxUnlessAPortOfTheJobHasOne) {
  add_port("10.2.0.1", 32);
  EXPECT_EQ(chosen().value, 106);
  EXPECT_TRUE(chosen().is_a_guess);
  add_port("10.1.0.1", 160);
  EXPECT_EQ(chosen().value, 162);
  EXPECT_EQ(chosen().reason, "mlx5_2 port 1 is set to it");
  EXPECT_FALSE(chosen().is_a_guess);
}

TEST_F(TrafficClassChoice, FollowsTheSettingAndIsCapableOfEcnUnlessCongestionControlIsOff) {
  add_port("10.1.0.1", 160);
  settings.traffic_class = 105;
  EXPECT_EQ(chosen().value, 105);
  settings.traffic_class = 0;
  EXPECT_EQ(chosen().value, 2);
  settings.congestion_control = CongestionControl::kOff;
  EXPECT_EQ(chosen().value, 0);
}

}  // namespace
}  // namespace roceway::fabric
