// What the sending and the receiving side of a worker both keep their books in.
#pragma once

#include <algorithm>
#include <unordered_map>

#include "base/containers/list.h"
#include "base/containers/pool.h"
#include "base/counters/counters.h"
#include "endpoint/shared.h"
#include "protocol/monitor/monitor_messages.h"
#include "protocol/monitor/wait_meter.h"
#include "protocol/peer/ifaces.h"
#include "protocol/peer/peers.h"
#include "protocol/request.h"
#include "protocol/shm/mailboxes.h"
#include "uct/component.h"

namespace roceway::protocol {

struct Ledger : endpoint::Environment {
  Ledger(const endpoint::Environment& environment, Ifaces& all_ifaces, Peers& all_peers,
         WaitMeter& meter, TrafficLog* traffic_log) noexcept
      : Environment{environment},
        ifaces{all_ifaces},
        peers{all_peers},
        wait_meter{meter},
        traffic{traffic_log} {}

  // The request is to be given back.
  void finish(Request& request) noexcept {
    request.finished = true;
    (request.series == nullptr ? finished : finished_parts).push_back(request);
  }
  // An unexpected message's payload takes so much more memory.
  void count_kept(std::size_t footprint) const noexcept {
    counters.unexpected_bytes += footprint;
    counters.unexpected_bytes_peak.set(
        std::max(counters.unexpected_bytes_peak.value(), counters.unexpected_bytes.value()));
  }
  // Makes the first `size` bytes of the payload known to the network, if that can be done.
  [[nodiscard]] bool register_payload(Request& request, std::size_t size,
                                      unsigned access) const noexcept {
    if (request.payload.packer != nullptr) [[unlikely]] {
      const MutableBytes memory{request.payload.data, size};
      const auto exported =
          host.nics().empty() ? std::nullopt : request.payload.packer->export_memory(memory);
      request.registration =
          exported ? uct::register_dma_buf(ifaces.network().domain(), *exported, memory, access)
                   : nullptr;
      return request.registration != nullptr;
    }
    const bool done =
        uct_md_mem_reg(ifaces.network().domain(), request.payload.data, size,
                       access | UCT_MD_MEM_FLAG_HIDE_ERRORS, &request.registration) == UCS_OK;
    if (!done) request.registration = nullptr;
    return done;
  }
  void deregister_payload(Request& request) const noexcept {
    uct_md_mem_dereg(ifaces.network().domain(), std::exchange(request.registration, nullptr));
  }

  Ifaces& ifaces;
  Peers& peers;
  WaitMeter& wait_meter;
  TrafficLog* const traffic;  // Null unless a report is wanted.
  BlockPool blocks;
  Mailboxes mailboxes;
  List<Request> finished;
  List<Request> finished_parts;  // These go back to their series.
  // For the few peers that have any: a send that waits for credit, and all after it.
  std::unordered_map<const Peer*, List<Request>> held;
  std::uint32_t polls = 0;  // It wraps.
  MonitorMessages notes;
};

}  // namespace roceway::protocol
