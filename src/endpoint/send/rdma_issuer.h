// Posts a connection's reads and writes to its lanes: in chains on the primary lane, or in stripes.
#pragma once

#include <vector>

#include "endpoint/environment.h"
#include "endpoint/rc/active_lanes.h"
#include "endpoint/send/message_sender.h"
#include "endpoint/send/ordering.h"

namespace roceway::endpoint {

class RdmaIssuer {
 public:
  // `chain` is scratch space, which all connections share.
  RdmaIssuer(const Environment& environment, std::vector<device::SendRequest>& chain,
             const ActiveLanes& active, const MessageSender& messages, OperationList& operations,
             Ordering& ordering) noexcept
      : env_{environment},
        chain_{chain},
        active_{active},
        messages_{messages},
        operations_{operations},
        ordering_{ordering} {}

  [[nodiscard]] bool is_to_be_striped(const Operation& operation) const noexcept;
  // Whether every lane that an operation would take has a NIC at both ends.
  [[nodiscard]] bool runs_over_nics(bool striped) const noexcept;
  // Posts `first` and the operations that may follow it, in one call. Returns whether the lane took
  // the whole chain.
  [[nodiscard]] bool post_chain(Operation& first) noexcept;
  // Posts as much of `operation` as the lanes have room for. Returns whether all of the operation
  // is posted.
  [[nodiscard]] bool post_stripes(Operation& operation) noexcept;

 private:
  [[nodiscard]] bool may_join_chain(const Operation& operation) const noexcept;

  const Environment& env_;
  std::vector<device::SendRequest>& chain_;
  const ActiveLanes& active_;
  const MessageSender& messages_;
  OperationList& operations_;
  Ordering& ordering_;
};

}  // namespace roceway::endpoint
