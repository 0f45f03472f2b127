// The engine's rigs for the contract suite.
#include "base/error.h"
#include "device/engine/udp/udp_socket.h"
#include "test/device/contract.h"
#include "test/device/engine/engine_host.h"
#include "test/device/engine/simulated.h"
#include "test/device/real_time.h"

namespace roceway::test {
namespace {

class SimulatedRig final : public Rig {
 public:
  explicit SimulatedRig(const sim::NetworkOptions& options) : pair_{options} {}

  Station& a() override { return pair_.a; }
  Station& b() override { return pair_.b; }
  bool run_until(const std::function<bool()>& done, Duration limit) override {
    return pair_.network.run_until(done, limit);
  }
  [[nodiscard]] bool lossy() const override { return pair_.network.options.faults.loss > 0; }

 private:
  SimulatedPair pair_;
};

class LoopbackRig final : public Rig {
 public:
  LoopbackRig(const IpAddress& ip, bool offload) : a_{ip, offload}, b_{ip, offload} {}

  Station& a() override { return a_.station; }
  Station& b() override { return b_.station; }
  bool run_until(const std::function<bool()>& done, Duration limit) override {
    return poll_until(a(), b(), done, limit);
  }

 private:
  struct Node : EngineHost {
    Node(const IpAddress& ip, bool offload)
        : EngineHost{[&](Counters& own) {
                       return engine::UdpSocket::open({{ip}, 0, 212'992, offload}, own);
                     },
                     ip, wire::kMaxMtu} {}
  };

  Node a_;
  Node b_;
};

RigKind simulated(const char* name, const sim::NetworkOptions& options) {
  return {name, [options](std::string&) { return std::make_unique<SimulatedRig>(options); }};
}

RigKind loopback(const char* name, const char* address, bool offload) {
  return {name, [address, offload](std::string& reason) -> std::unique_ptr<Rig> {
            const IpAddress ip = IpAddress::parse(address).value_or(IpAddress{});
            const RawSocketAddress raw = SocketAddress{ip, 0}.raw();
            const Descriptor probe{socket(raw.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
            if (!probe || bind(probe.get(), &raw.any, raw.size()) != 0) {
              reason = "this host does not have the address " + ip.text() + ": " + describe_errno();
              return nullptr;
            }
            return std::make_unique<LoopbackRig>(ip, offload);
          }};
}

INSTANTIATE_TEST_SUITE_P(
    Engine, DeviceContract,
    testing::Values(simulated("SimulatedIpv4", {}),
                    simulated("SimulatedIpv6", {.mtu = 4096, .ipv6 = true}),
                    simulated("SimulatedLossy", {.faults = {0.05, 0.05, 0.05, 0.02}, .mtu = 512}),
                    loopback("LoopbackWithOffload", "127.0.0.1", true),
                    loopback("LoopbackWithoutOffload", "127.0.0.1", false),
                    loopback("LoopbackIpv6", "::1", true)),
    testing::PrintToStringParamName());

}  // namespace
}  // namespace roceway::test
