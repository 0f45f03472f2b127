#include "fabric/system_host.h"

#include <algorithm>

#include "base/error.h"
#include "base/log.h"
#include "base/os/bound_socket.h"
#include "device/engine/udp/udp_socket.h"
#include "fabric/liveness/tcp_prober.h"
#include "fabric/nic/traffic_class.h"
#include "fabric/rail_selection.h"
#include "netlink/routing_table.h"
#include "wire/packet.h"

namespace roceway::fabric {
namespace {

constexpr std::array<std::byte, 16> kUnspecified{};
// The rails of the start and those that come up later. Room for all is reserved, so that none
// moves.
constexpr std::size_t kMostRails = 48;
// A routing daemon adds the routes of a link some time after it has come up.
constexpr Duration kRoutesExpected = 2min;

}  // namespace

SystemHost::SystemHost(const Settings& settings) : settings_{settings}, name_{host_name()} {
  monitor_.emplace();  // The monitor opens first, so that no link comes up unseen.
  const std::vector<netlink::Interface> links = netlink::list_links();
  const std::vector<Rail> all = list_rails(links);
  rails_ = select_rails(all, settings.rails);
  rails_.reserve(kMostRails);
  const auto is_awaited = [&](const std::string& interface) {
    return is_wanted({.interface = interface, .address = {}}, settings.rails);
  };
  // A socket that is bound to one address sends more cheaply, so a host that can get no second rail
  // does not follow its links.
  if (rails_.size() == 1 && std::ranges::none_of(list_dormant_interfaces(links, all), is_awaited)) {
    monitor_.reset();
  }
}

unsigned SystemHost::follow_links() noexcept {
  if (!monitor_) return 0;
  const netlink::LinkMonitor::Changes changes = monitor_->poll();
  if (changes.routes && now() < routes_expected_until_) ++changes_;
  stale_ = stale_ || changes.links;
  try {
    if (stale_ && add_new_rails()) {
      ++changes_;
      routes_expected_until_ = now() + kRoutesExpected;
    }
    stale_ = false;
  } catch (const Error&) {
    stale_ = true;  // The program has used up the descriptors for now.
  }
  return changes_;
}

bool SystemHost::add_new_rails() {
  const std::size_t before = rails_.size();
  const bool dual_stack =
      std::ranges::any_of(rails_, [](const Rail& rail) { return !rail.address.is_v4(); });
  for (const Rail& rail : list_rails(netlink::list_links())) {
    // A new bridge is a container's, and a further address of a link adds no way out.
    const auto is_redundant = [&](const Rail& known) {
      return known.address == rail.address ||
             (known.index == rail.index && known.address.is_v4() == rail.address.is_v4());
    };
    if (rails_.size() < kMostRails && !rail.doubtful && (dual_stack || rail.address.is_v4()) &&
        is_wanted(rail, settings_.rails) && std::ranges::none_of(rails_, is_redundant)) {
      rails_.push_back(rail);
    }
  }
  if (rails_.size() == before) return false;
  mark_shared_subnets(rails_);
  return true;
}

void SystemHost::open_nics(Counters& counters, Log& log, std::size_t job_size) {
  if (!settings_.rails.empty()) {
    const std::string missing =
        describe_missing_rails(list_rails(netlink::list_links()), settings_.rails);
    if (!missing.empty()) log.warn_job("rails", "on " + name_ + ", " + missing);
  }
  auto ports = settings_.nic != NicUse::kOff ? device::list_nics() : std::vector<device::NicPort>{};
  traffic_class_ = choose_traffic_class(settings_, rails_, ports).value;
  nics_ = fabric::open_nics(rails_, std::move(ports),
                            {settings_, counters, log, random_, traffic_class_, job_size});
}

std::optional<IpAddress> SystemHost::source_for(const IpAddress& remote) const {
  // Connecting a UDP socket looks up the route and sends nothing.
  const RawSocketAddress target = SocketAddress{remote, wire::kRocePort}.raw();
  const SpareDescriptor::Loan loan{&spare_};
  const Descriptor probe{socket(target.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  RawSocketAddress source{.v6 = {}};
  socklen_t size = sizeof source;
  if (connect(probe.get(), &target.any, target.size()) != 0 ||
      getsockname(probe.get(), &source.any, &size) != 0) {
    return std::nullopt;
  }
  return SocketAddress::from(source.any).ip;
}

bool SystemHost::leads_to(const Rail& rail, const IpAddress& remote) const {
  const SpareDescriptor::Loan loan{&spare_};
  return netlink::outgoing_interface(rail.address, remote) == rail.index;
}

Port SystemHost::open_port(std::uint32_t identity, Counters& counters) {
  engine::UdpSocket::Options options{
      {}, 0, settings_.socket_buffer, settings_.offload, traffic_class_};
  options.steering_key = static_cast<std::uint32_t>(random_.next());
  options.ports = settings_.ports;
  for (const Rail& rail : rails_) options.addresses.push_back(rail.address);
  // With the unspecified address as a second, the ports also take the addresses that come later.
  if (monitor_ && rails_.size() == 1) {
    options.addresses.emplace_back(Bytes{kUnspecified}.first(rails_[0].address.bytes().size()));
  }
  const PortRange range = settings_.ports;
  const unsigned count = range.last - range.first + 1U;
  // The search starts at a random port, so that ranks that start together do not all try the same
  // ports.
  const auto start = static_cast<unsigned>(random_.next() % count);
  for (unsigned i = 0; i < count; ++i) {
    options.port = static_cast<std::uint16_t>(range.first + (start + i) % count);
    if (options.port == wire::kRocePort && !nics_.empty()) continue;  // The NIC takes its packets.
    auto socket = engine::UdpSocket::open(options, counters);
    if (!socket) continue;
    Descriptor listener = bind_socket(SOCK_STREAM, options.addresses, options.port);
    if (listener) {
      return {std::move(socket), std::make_unique<TcpLivenessProber>(std::move(listener), identity),
              nics_.empty() || !IdleWatch::would_run() ? nullptr : std::make_unique<IdleWatch>()};
    }
  }
  throw Error{"all ports from " + std::to_string(range.first) + " to " +
              std::to_string(range.last) + " are in use on " + name_ +
              (nics_.empty() ? "" : ", whose NIC has port 4791") +
              "; each rank needs one, so give ROCEWAY_PORTS a wider range"};
}

}  // namespace roceway::fabric
