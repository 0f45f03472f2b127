#include "endpoint/local/devices.h"

#include "base/error.h"
#include "device/engine/engine.h"
#include "device/memory/locked_memory.h"

namespace roceway::endpoint {

std::string explain_shortage(const fabric::Host& host) {
  const auto limit = device::raise_locked_memory_limit();
  if (host.nics().empty() || !limit) return "there is no memory for its buffers";
  return "its buffers cannot be pinned: " + device::explain_locked_memory(0);
}

Devices::Devices(const Environment& environment, Memory& memory, std::uint32_t identity)
    : port_{environment.host.open_port(identity, environment.counters)} {
  fabric::Host& host = environment.host;
  engine::Options options{.congestion = environment.settings.congestion_control,
                          .wall_offset = host.wall_offset(),
                          .scatters = true};
  if (environment.settings.early_wrap) options.first_psn = Psn{kFirstNumber};
  open_device(environment, memory,
              std::make_unique<engine::Engine>(*port_.socket, memory.engine_keys(), host,
                                               host.random(), environment.counters, options));
  try {
    for (const fabric::OpenNic& open : host.nics()) {
      open_device(environment, memory, open.nic->create_device());
    }
  } catch (const Error& error) {
    throw Error{host.name() + " cannot start its NIC: " + error.what() +
                "; ROCEWAY_NIC=off does without it"};
  }
}

void Devices::open_device(const Environment& environment, Memory& memory,
                          std::unique_ptr<device::Device> device) {
  const device::Capabilities can = device->capabilities();
  LocalDevice& local = *devices_.emplace_back(
      std::make_unique<LocalDevice>(memory, devices_.size(), std::move(device)));
  const auto open_datagrams = [&] {
    try {
      return local.datagrams().open(local.device());
    } catch (const Error& error) {
      if (local.index() == kEngineIndex) throw;
      environment.log.warn_job("datagrams",
                               environment.host.name() +
                                   " sends datagrams through the engine, which is slower, " +
                                   "as its NIC refuses them: " + error.what());
      return true;
    }
  };
  if (!local.post_receives(can.shared_receives) || (can.datagrams && !open_datagrams())) {
    throw Error{explain_shortage(environment.host)};
  }
  // An engine counts in the kernel's bytes, and keeps most of its first queue for RC queue pairs if
  // there may be any. A NIC counts in receives.
  const std::size_t of_engine =
      port_.socket->capacity() / (environment.settings.endpoints == EndpointUse::kUd ? 2 : 8);
  credits_.emplace_back(local.index() == kEngineIndex ? of_engine : can.datagram_receives * 3 / 4,
                        [this, &local]() -> std::optional<DatagramCredits::Queue> {
                          const std::optional<Qpn> qpn = local.datagrams().add_queue();
                          if (!qpn) return std::nullopt;
                          return DatagramCredits::Queue{*qpn, engine::usable(*port_.socket)};
                        });
}

}  // namespace roceway::endpoint
