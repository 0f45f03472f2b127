// All that the layers above need of the machine. The tests have a simulated host.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/counters/counters.h"
#include "base/random.h"
#include "base/time.h"
#include "device/engine/udp/socket.h"
#include "device/memory/registration_cache.h"
#include "device/nic.h"
#include "fabric/liveness/prober.h"
#include "fabric/rail.h"
#include "progress/idle_watch.h"

namespace roceway::fabric {

// One port number, held for both UDP and TCP.
struct Port {
  std::unique_ptr<engine::Socket> socket;
  std::unique_ptr<LivenessProber> prober;
  std::unique_ptr<IdleWatch> idle_watch{};  // Present only where NICs are to carry the data.
};

// A rank opens at most this many NICs, the nearest ones.
inline constexpr std::size_t kMostNics = 3;

struct OpenNic {
  std::unique_ptr<device::Nic> nic;
  std::unique_ptr<device::RegistrationCache> cache;  // May be null.
  std::string why_uncached;                          // Why there is no cache, with the remedy.
  bool pins_freely = false;                          // The locked-memory limit is ample.

  // The domain through which memory is registered.
  [[nodiscard]] device::Domain& domain() const noexcept {
    return cache ? static_cast<device::Domain&>(*cache) : *nic;
  }
};

class Host : public Clock {
 public:
  [[nodiscard]] virtual const std::string& name() const noexcept = 0;
  [[nodiscard]] virtual Random& random() noexcept = 0;
  // The rails that may be used, the most promising first. There is at least one, and a rail never
  // moves in memory.
  [[nodiscard]] virtual std::span<const Rail> rails() const noexcept = 0;
  // Appends to rails() the rails that have come up. Returns a number that starts at 0, and changes
  // whenever there may be new paths.
  [[nodiscard]] virtual unsigned follow_links() noexcept { return 0; }
  // Adds the descriptors that tell when follow_links() may have news.
  virtual void add_link_wakeups(Wakeups& /*wakeups*/) const noexcept {}
  // The open NICs. Rail::nic is an index into them, plus one.
  [[nodiscard]] virtual std::span<const OpenNic> nics() const noexcept { return {}; }
  // The address from which this host's routes send to `remote`, if there is a route.
  [[nodiscard]] virtual std::optional<IpAddress> source_for(const IpAddress& remote) const = 0;
  // Whether a packet from the rail's own address to `remote` leaves by the rail's interface.
  [[nodiscard]] virtual bool leads_to(const Rail& /*rail*/, const IpAddress& /*remote*/) const {
    return false;
  }
  // Opens a free port, whose prober answers with `identity`. Throws Error.
  [[nodiscard]] virtual Port open_port(std::uint32_t identity, Counters& counters) = 0;

  [[nodiscard]] const Rail* find_rail(const IpAddress& address) const noexcept {
    for (const Rail& rail : rails()) {
      if (rail.address == address) return &rail;
    }
    return nullptr;
  }
};

}  // namespace roceway::fabric
