// The PML's receives and probes.
#pragma once

#include "mca/pml/request.h"
#include "ompi/mca/pml/pml.h"
#include "protocol/worker.h"

namespace roceway::mca {

// What a receive or a probe asks for.
struct Pattern {
  protocol::Envelope envelope;
  protocol::Peer* peer = nullptr;

  [[nodiscard]] static Pattern of(int source, int tag, ompi_communicator_t* communicator) noexcept;
};

class ReceiveRequest final : public Request<ReceiveRequest>, public protocol::Receive {
 public:
  // Sets the module's entries for receives and probes.
  static void fill_in(mca_pml_base_module_t& module) noexcept;

  void address(const Pattern& pattern, bool blocks) noexcept {
    pattern_ = pattern;
    blocking = blocks;
  }
  // With `claimed`, the receive takes that message whatever its own pattern is.
  int start(protocol::MessageId claimed = protocol::MessageId::kNone) noexcept;
  void cancel() noexcept;
  void on_finished(bool at_once) noexcept;

 private:
  Pattern pattern_;
};

}  // namespace roceway::mca
