// Finds the host's RDMA devices, and what stands in the way of each.
#include <fcntl.h>

#include <algorithm>
#include <array>
#include <bit>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/os/descriptor.h"
#include "base/os/files.h"
#include "base/settings/setting_values.h"
#include "device/verbs/gid_table.h"
#include "device/verbs/handles.h"

namespace roceway::verbs {
namespace {

// In Mb/s. The width and the speed of a lane are each told by one bit.
std::uint32_t speed_of(const ibv_port_attr& port) noexcept {
  constexpr std::array<std::uint32_t, 9> kLanes{1, 4, 8, 12, 2};
  constexpr std::array<std::uint32_t, 9> kLaneSpeeds{2'500,  5'000,  10'000, 10'000,
                                                     14'000, 25'000, 50'000, 100'000};
  return kLanes[std::countr_zero(port.active_width)] *
         kLaneSpeeds[std::countr_zero(port.active_speed)];
}

// NVIDIA's build of mlx5 has a traffic class for the port, and gives it to queue pairs whatever
// they ask for.
std::optional<std::uint8_t> read_traffic_class(const device::NicPort& port) {
  constexpr std::string_view kLabel = "Global tclass=";
  const std::string line = read_line("/sys/class/infiniband/" + port.device + "/tc/" +
                                     std::to_string(port.port) + "/traffic_class");
  return line.starts_with(kLabel) ? parse_byte(line.substr(kLabel.size())) : std::nullopt;
}

device::NicPort survey_port(ibv_context* context, unsigned number) {
  device::NicPort port;
  port.device = ibv_get_device_name(context->device);
  port.port = number;
  ibv_port_attr attributes{};
  if (const int error = ibv_query_port(context, static_cast<std::uint8_t>(number), &attributes)) {
    port.problem = "it cannot be queried: " + describe_errno(error);
    return port;
  }
  const bool up = attributes.state == IBV_PORT_ACTIVE;
  if (up) port.speed = speed_of(attributes);
  if (context->device->transport_type != IBV_TRANSPORT_IB) {
    port.problem = "it is not in RoCE mode; an iWARP NIC may have a setting for that";
  } else if (attributes.link_layer != IBV_LINK_LAYER_ETHERNET) {
    port.problem = "it is an InfiniBand port, and Roceway speaks RoCE only";
  } else {
    if (!up) port.problem = "the port is down; check its cable, and that its interface is up";
    port.traffic_class = read_traffic_class(port);
    port.mtu = up ? mtu_bytes(attributes.active_mtu) : 0;
    port.gids = GidTable{context, number, static_cast<unsigned>(attributes.gid_tbl_len)}.read();
  }
  return port;
}

void survey_device(ibv_device* device, std::vector<device::NicPort>& ports) {
  try {
    const Context context = open_context(device);
    ibv_device_attr attributes{};
    if (const int error = ibv_query_device(context.get(), &attributes)) {
      throw Error{"it cannot be queried: " + describe_errno(error)};
    }
    for (unsigned number = 1; number <= attributes.phys_port_cnt; ++number) {
      ports.push_back(survey_port(context.get(), number));
    }
  } catch (const Error& error) {
    ports.push_back({ibv_get_device_name(device), 1, error.what(), 0, {}});
  }
}

}  // namespace

Context open_context(ibv_device* device) {
  Context context{ibv_open_device(device)};
  if (context) return context;
  // libibverbs goes on to look under /dev/char, so its errno may be from that attempt.
  const int reported = errno;
  const std::string path = std::string{"/dev/infiniband/"} + device->dev_name;
  const Descriptor file{open(path.c_str(), O_RDWR | O_CLOEXEC)};
  const int error = file.get() < 0 ? errno : reported;
  throw Error{path + " cannot be opened: " + describe_errno(error) +
              "; give this user, or this container, access to it"};
}

}  // namespace roceway::verbs

namespace roceway::device {

std::vector<NicPort> list_nics() {
  std::vector<std::string> known;
  std::error_code none;
  for (const auto& entry : std::filesystem::directory_iterator{"/sys/class/infiniband", none}) {
    known.push_back(entry.path().filename());
  }
  std::vector<NicPort> ports;
  if (known.empty()) return ports;  // Spares a host with no NIC the loading of every driver.

  const verbs::DeviceList list;
  for (ibv_device* const device : list.devices()) {
    verbs::survey_device(device, ports);
    std::erase(known, ibv_get_device_name(device));
  }
  for (const std::string& name : known) {
    ports.push_back({name,
                     1,
                     "the kernel has it, but libibverbs does not; install ibverbs-providers, load "
                     "the module ib_uverbs, and give a container /dev/infiniband",
                     0,
                     {}});
  }
  std::stable_sort(ports.begin(), ports.end(),
                   [](const NicPort& a, const NicPort& b) { return a.device < b.device; });
  return ports;
}

}  // namespace roceway::device
