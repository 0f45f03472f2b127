// The prober on a real network: a TCP port, to which the kernel accepts connections even while the
// process is stopped, and refuses them once it is dead.
#pragma once

#include <vector>

#include "base/os/descriptor.h"
#include "base/os/spare_descriptor.h"
#include "fabric/liveness/prober.h"

namespace roceway::fabric {

class TcpLivenessProber final : public LivenessProber {
 public:
  struct Translation {
    IpAddress local;
    IpAddress remote;
    IpAddress seen;  // The address that the peer saw in place of `local`.
    bool operator==(const Translation&) const = default;
  };

  // The prober must outlive its probes.
  TcpLivenessProber(Descriptor listener, std::uint32_t identity) noexcept;

  void serve() noexcept override;
  [[nodiscard]] std::unique_ptr<LivenessProbe> ask(Question question, const device::Path& path,
                                                   std::uint32_t identity) override;
  [[nodiscard]] std::optional<IpAddress> translation_on(
      const device::Path& path) const noexcept override;
  void add_wakeups(Wakeups& wakeups) noexcept override;

 private:
  Descriptor listener_;
  // Takes Question::kListener. If it could not be opened, listener_ takes those questions too.
  Descriptor overflow_listener_;
  SpareDescriptor spare_;
  std::uint32_t identity_;
  std::vector<Translation> translations_;
  bool out_of_descriptors_ = false;
};

}  // namespace roceway::fabric
