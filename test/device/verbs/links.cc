#include "test/device/verbs/links.h"

#include <fcntl.h>
#include <sched.h>

#include "base/error.h"
#include "test/device/real_time.h"

namespace roceway::test {
namespace {

// A socket stays in the network namespace in which it was opened.
class FarNamespace {
 public:
  FarNamespace() {
    const Descriptor far{open("/run/netns/far", O_RDONLY | O_CLOEXEC)};
    if (setns(far.get(), CLONE_NEWNET) != 0) {
      throw Error{"cannot enter the namespace \"far\": " + describe_errno()};
    }
  }
  ~FarNamespace() { setns(home_.get(), CLONE_NEWNET); }

 private:
  Descriptor home_{open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC)};
};

std::unique_ptr<engine::UdpSocket> open_far_socket(const IpAddress& ip, Counters& counters) {
  const FarNamespace far;
  auto socket = engine::UdpSocket::open({{ip}, wire::kRocePort, std::size_t{4} << 20}, counters);
  if (!socket) throw Error{"the RoCE port is taken in the namespace \"far\""};
  return socket;
}

}  // namespace

IpAddress Subnet::host(int number) const {
  return IpAddress::parse(prefix + std::to_string(number)).value_or(IpAddress{});
}

device::NicPort find_port(const Subnet& subnet) {
  for (const device::NicPort& port : device::list_nics()) {
    if (port.device == subnet.device) return port;
  }
  throw Error{std::string{"there is no "} + subnet.device + "; run this through test/run"};
}

NicHost::NicHost(const device::NicPort& port, const IpAddress& ip, Settings its_settings,
                 std::size_t job_size)
    : settings{std::move(its_settings)},
      nic{device::open_nic(port, {settings, counters, log, random, 106, job_size})},
      device{nic->create_device()},
      station{*device, ip, port.mtu} {}

FarEngine::FarEngine(const Subnet& subnet, std::uint32_t mtu)
    : EngineHost{[&subnet](Counters& own) { return open_far_socket(subnet.host(2), own); },
                 subnet.host(2),
                 mtu,
                 {.serves_nics = true}} {}

}  // namespace roceway::test
