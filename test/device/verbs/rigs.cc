// Soft-RoCE's rigs for the contract suite, and the proof that their traffic goes where they claim.
#include <fstream>
#include <map>
#include <thread>

#include "test/device/contract.h"
#include "test/device/posting.h"
#include "test/device/real_time.h"
#include "test/device/verbs/links.h"
#include "test/device/verbs/stand_in/profile.h"

namespace roceway::test {
namespace {

using enum device::WorkKind;

enum class Ends : std::uint8_t { kNicToNic, kNicToEngine, kEngineToNic };

std::uint64_t read_number(const std::string& path) {
  std::uint64_t number = 0;
  EXPECT_TRUE(std::ifstream{path} >> number) << path;
  return number;
}

// A survey opens every device, which is slow on an emulated processor.
const device::NicPort& known_port(const Subnet& subnet) {
  static std::map<std::string, device::NicPort> ports;
  if (!ports.contains(subnet.device)) ports[subnet.device] = find_port(subnet);
  return ports[subnet.device];
}

class SoftRoceRig final : public Rig {
 public:
  SoftRoceRig(Ends its_ends, const Subnet& its_subnet, const Settings& settings)
      : ends{its_ends}, subnet{its_subnet}, nic{known_port(subnet), subnet.host(1), settings} {
    if (ends == Ends::kNicToNic) {
      other_nic.emplace(known_port(subnet), subnet.host(3), settings);
    } else {
      engine.emplace(subnet, nic.station.mtu);
    }
    // A NIC's timeout is a share of the station's, and each lost last packet costs one.
    if (subnet.lossy) nic.station.timeout = 2s;
  }

  Station& a() override { return ends == Ends::kEngineToNic ? other() : nic.station; }
  Station& b() override { return ends == Ends::kEngineToNic ? nic.station : other(); }
  bool run_until(const std::function<bool()>& done, Duration limit) override {
    return poll_until(a(), b(), done, limit);
  }
  [[nodiscard]] bool lossy() const override { return subnet.lossy; }
  [[nodiscard]] bool loses_refusals() const override {
    return subnet.lossy && ends != Ends::kNicToEngine;
  }
  // As of Linux 6.1, in drivers/infiniband/sw/rxe.
  [[nodiscard]] const char* departure(const Station& station, Rule rule) const override {
    if (engine && &station == &engine->station) return nullptr;
    switch (rule) {
      case Rule::kLongMessageIsALengthError:  // send_data_in(), given EINVAL by copy_data().
        return "Soft-RoCE takes a message that is too long for a malformed receive";
      case Rule::kBadSourceKeyIsAProtectionError:  // rxe_requester(), likewise.
        return "Soft-RoCE takes a wrong local key for an error of the queue pair";
      case Rule::kResponderReportsItsFailure:  // rxe_qp_error().
        return "Soft-RoCE raises no event when a responder fails";
    }
    return nullptr;
  }

  [[nodiscard]] std::uint64_t device_counter(const char* name) const {
    std::this_thread::sleep_for(10ms);  // The kernel repeats its last reading within a tick.
    return read_number(std::string{"/sys/class/infiniband/"} + subnet.device +
                       "/ports/1/hw_counters/" + name);
  }
  [[nodiscard]] std::uint64_t interface_counter(const char* name) const {
    return read_number(std::string{"/sys/class/net/"} + subnet.interface + "/statistics/" + name);
  }

  Ends ends;
  Subnet subnet;
  NicHost nic;
  std::optional<NicHost> other_nic;
  std::optional<FarEngine> engine;

 private:
  Station& other() { return engine ? engine->station : other_nic->station; }
};

RigKind kind(std::string name, Ends ends, const Subnet& subnet, const NicLimits& limits = {}) {
  return {std::move(name), [=](std::string&) {
            Settings settings;
            settings.nic_limits = limits;
            return std::make_unique<SoftRoceRig>(ends, subnet, settings);
          }};
}

std::vector<RigKind> all_kinds() {
  using enum Ends;
  std::vector kinds{
      kind("NicsIpv4", kNicToNic, kIpv4),
      kind("NicsIpv6", kNicToNic, kIpv6),
      kind("NicsWithoutSharedQueue", kNicToNic, kIpv4, {.no_srq = true}),
      kind("NicsWithoutInline", kNicToNic, kIpv4, {.no_inline = true}),
      kind("NicsWithoutAtomics", kNicToNic, kIpv4, {.no_atomics = true}),
      kind("NicsWithoutDatagrams", kNicToNic, kIpv4, {.no_ud = true}),
      kind("NicsWithOneRead", kNicToNic, kIpv4, {.one_read = true}),
      kind("NicsWithSmallMessages", kNicToNic, kIpv4, {.small_messages = true}),
      kind("NicsWithAllLimits", kNicToNic, kIpv4, {true, true, true, true, true, true})};
  const std::map<std::string, Subnet> subnets{{"Ipv4", kIpv4},
                                              {"Ipv6", kIpv6},
                                              {"Vlan", kVlan},
                                              {"LossyIpv4", kLossyIpv4},
                                              {"LossyIpv6", kLossyIpv6}};
  for (const auto& [name, subnet] : subnets) {
    kinds.push_back(kind("NicToEngine" + name, kNicToEngine, subnet));
    kinds.push_back(kind("EngineToNic" + name, kEngineToNic, subnet));
  }
  return kinds;
}

INSTANTIATE_TEST_SUITE_P(SoftRoce, DeviceContract, testing::ValuesIn(all_kinds()),
                         testing::PrintToStringParamName());

std::vector<RigKind> vendor_kinds() {
  std::vector<RigKind> kinds;
  for (const char* const vendor : {"mlx5", "bnxt_re", "irdma", "qedr", "hns", "mana"}) {
    kinds.push_back({vendor, [vendor](std::string&) {
                       known_port(kIpv4);  // The other rigs share it, so it has no profile.
                       const stand_in::Choice choice{stand_in::profile_named(vendor)};
                       return std::make_unique<SoftRoceRig>(Ends::kNicToNic, kIpv4, Settings{});
                     }});
  }
  return kinds;
}

INSTANTIATE_TEST_SUITE_P(StandIns, DeviceContract, testing::ValuesIn(vendor_kinds()),
                         testing::PrintToStringParamName());

class Traffic : public DeviceContract {
 protected:
  SoftRoceRig& soft() { return static_cast<SoftRoceRig&>(*rig); }

  void transfer(device::WorkKind kind, std::size_t size) {
    a().sent.clear();
    b().received.clear();
    Buffer& local = a().add(pattern(size, 1));
    const Buffer& remote = kind == kSend ? post_receive(b(), size) : b().add(pattern(size, 2));
    post(link.a, local.request(kind, remote));
    ASSERT_TRUE(await(a().sent, 1));
    ASSERT_EQ(outcomes(a().sent), CompletionStatuses{device::CompletionStatus::kOk});
    ASSERT_EQ(local.data, remote.data);
  }
};

TEST_P(Traffic, IsCountedByTheDeviceAndItsInterface) {
  constexpr std::size_t kPackets = 16;
  for (const device::WorkKind kind : {kSend, kWrite, kRead}) {
    const bool outbound = (soft().ends == Ends::kEngineToNic) == (kind == kRead);
    const auto packets = [&] {
      return soft().device_counter(outbound ? "sent_pkts" : "rcvd_pkts");
    };
    const auto bytes = [&] { return soft().interface_counter(outbound ? "tx_bytes" : "rx_bytes"); };
    const std::uint64_t packets_before = packets();
    const std::uint64_t bytes_before = bytes();
    ASSERT_NO_FATAL_FAILURE(transfer(kind, kPackets * a().mtu));
    EXPECT_GE(packets() - packets_before, kPackets);
    // Between two addresses of its own, the device does not use the interface.
    if (soft().engine) {
      EXPECT_GE(bytes() - bytes_before, kPackets * a().mtu);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(SoftRoce, Traffic, testing::ValuesIn(all_kinds()),
                         testing::PrintToStringParamName());

using LossyTraffic = Traffic;

TEST_P(LossyTraffic, IsRepairedAfterTheReceiverReportsAGap) {
  const auto gaps = [&]() -> std::uint64_t {
    return soft().device_counter(soft().ends == Ends::kNicToEngine ? "rcvd_seq_err"
                                                                   : "out_of_seq_request");
  };
  const std::uint64_t before = gaps();
  for (int round = 0; round < 500 && gaps() < before + 2; ++round) {
    ASSERT_NO_FATAL_FAILURE(transfer(kWrite, 100 * a().mtu));
  }
  EXPECT_GE(gaps(), before + 2);
}

INSTANTIATE_TEST_SUITE_P(SoftRoce, LossyTraffic,
                         testing::Values(kind("NicToEngine", Ends::kNicToEngine, kLossyIpv4),
                                         kind("EngineToNic", Ends::kEngineToNic, kLossyIpv6)),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace roceway::test
