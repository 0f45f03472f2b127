// The settings of a NIC, as people type them.
#include <gtest/gtest.h>

#include "base/settings/settings.h"
#include "test/sim/support.h"

namespace roceway {
namespace {

Settings with(std::string_view name, std::string_view text) {
  Settings settings;
  for (const Setting& setting : setting_table()) {
    if (setting.name == name) apply_setting(settings, setting, name, text);
  }
  return settings;
}

TEST(NicSettings, UseIsAWordOrASwitch) {
  EXPECT_EQ(Settings{}.nic, NicUse::kAuto);
  for (const char* text : {"off", "No", "0"}) EXPECT_EQ(with("nic", text).nic, NicUse::kOff);
  for (const char* text : {"required", " REQUIRE\r", "on"}) {
    EXPECT_EQ(with("nic", text).nic, NicUse::kRequired) << text;
  }
}

TEST(NicSettings, LimitsAreListedInAnySpelling) {
  EXPECT_EQ(with("nic_limits", "None").nic_limits, NicLimits{});
  EXPECT_EQ(with("nic_limits", "ALL").nic_limits, (NicLimits{true, true, true, true, true, true}));
  EXPECT_EQ(with("nic_limits", "no-srq, NO_UD").nic_limits,
            (NicLimits{.no_srq = true, .no_ud = true}));
  EXPECT_EQ(with("nic_limits", "'one_read no_inline'").nic_limits,
            (NicLimits{.no_inline = true, .one_read = true}));
  EXPECT_EQ(with("nic_limits", "no_atomics").nic_limits, NicLimits{.no_atomics = true});
}

TEST(NicSettings, NumbersReachTheirFields) {
  EXPECT_EQ(with("traffic_class", "106").traffic_class, 106);
  EXPECT_EQ(with("traffic_class", "0x6A").traffic_class, 106);
  EXPECT_EQ(with("traffic_class", " Auto").traffic_class, std::nullopt);
  EXPECT_EQ(with("service_level", "7").service_level, 7);
  EXPECT_EQ(with("registration_cache", "0").registration_cache, 0U);
  EXPECT_EQ(with("registration_cache", "1.5 GB").registration_cache, std::size_t{3} << 29);
  EXPECT_FALSE(with("shared_memory", "no").shared_memory);
  EXPECT_EQ(with("keeper_delay", "50ms").keeper_delay, 50ms);
}

TEST(NicSettings, CongestionControlIsNamedInAnySpelling) {
  EXPECT_EQ(with("congestion_control", " DCQCN\r").congestion_control, CongestionControl::kDcqcn);
  EXPECT_EQ(with("congestion_control", "Timely").congestion_control, CongestionControl::kTimely);
  for (const char* text : {"off", "None", "0"}) {
    EXPECT_EQ(with("congestion_control", text).congestion_control, CongestionControl::kOff) << text;
  }
  EXPECT_TRUE(sim::mentions(sim::error_of([] { with("congestion_control", "bbr"); }),
                            {"bbr", "dcqcn, timely"}));
}

TEST(NicSettings, RefusalGivesTheValueAndWhatIsAllowed) {
  const std::initializer_list<std::array<const char*, 3>> refused{
      {"nic", "mlx5_0", "auto, off or required"}, {"nic_limits", "no_srq,no_rc", "small_messages"},
      {"traffic_class", "256", "0 to 255"},       {"traffic_class", "-1", "0 to 255"},
      {"traffic_class", "0x", "0 to 255"},        {"service_level", "8", "0 to 7"},
      {"registration_cache", "2000G", "1024GiB"}, {"keeper_delay", "2s", "1ms to 1s"}};
  for (const auto& row : refused) {
    EXPECT_TRUE(
        sim::mentions(sim::error_of([&] { with(row[0], row[1]); }), {row[0], row[1], row[2]}));
  }
}

}  // namespace
}  // namespace roceway
