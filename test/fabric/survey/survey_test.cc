// The limits of a host, and its NICs' own counters.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "fabric/survey/host_limits.h"
#include "fabric/survey/nic_counters.h"

namespace roceway::fabric {
namespace {

std::string hurting(const LimitReadings& readings, const Demand& demand) {
  std::string names;
  for (const Limit& limit : assess_limits(readings, demand, {})) {
    if (limit.hurts) names += limit.name + ' ';
  }
  return names;
}

TEST(Limits, HurtByWhatAJobAsksOfThem) {
  using Table = netlink::TableUse;
  LimitReadings usual{8 << 20, 212'992, 4 << 20, Table{9, 1024}, Table{1, 1024}, Table{0, 262'144}};
  EXPECT_EQ(hurting(usual, {100, 128, 2, 0, false}), "receive_buffer ");
  usual.receive_buffer = 4 << 20;
  usual.conntrack->used = 50;
  EXPECT_EQ(hurting(usual, {4, 128, 2, 0, true}), "locked_memory ");
  usual.locked_memory.reset();
  EXPECT_EQ(hurting(usual, {500, 128, 2, 1, true}), "neighbours_ipv4 conntrack ");
}

TEST(NicCounters, ComeFromTheRdmaPortOfTheInterface) {
  std::string folder = testing::TempDir() + "rdma-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  const auto put = [&folder](const std::string& name, const char* text) {
    const std::filesystem::path path = folder + "/mlx5_0/ports/" + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream{path} << text << '\n';
  };
  put("1/gid_attrs/ndevs/0", "absent0");
  put("1/hw_counters/np_cnp_sent", "5");
  put("1/hw_counters/out_of_sequence", "6");
  put("1/hw_counters/lifespan", "10");
  put("2/gid_attrs/ndevs/0", "absent1");
  put("2/hw_counters/packet_seq_err", "7");
  netlink::Interface link;
  link.name = "absent0";
  std::string found;
  for (const NicCounter& counter : read_nic_counters(link, folder)) {
    if (counter.value != 0)
      found += counter.name + ' ' + counter.kind + ' ' + std::to_string(counter.value) + ';';
  }
  std::filesystem::remove_all(folder);
  EXPECT_EQ(found, "np_cnp_sent ecn 5;out_of_sequence loss 6;");
  EXPECT_STREQ(kind_of_counter("rx_prio3_pause"), "pause");
  EXPECT_EQ(kind_of_counter("rx_prio3_pause_duration"), nullptr);
}

}  // namespace
}  // namespace roceway::fabric
