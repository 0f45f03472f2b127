// The UCX component `roceway`, and what its owner may ask of it beyond UCT's own calls.
#pragma once

#include <uct/api/uct.h>

#include <string>

#include "base/containers/scattered.h"
#include "base/os/dma_buf.h"
#include "endpoint/environment.h"
#include "progress/wakeups.h"

namespace roceway::uct {

inline constexpr const char* kTransportName = "roceway";
// One device stands for all rails.
inline constexpr const char* kDeviceName = "roceway0";

// Throws Error if the UCX that is loaded is not supported.
[[nodiscard]] uct_component_h component();

// Puts the component on UCX's list, where stock programs find it. A memory domain that they open
// takes its settings from the environment, and has its own lock and keeper. Throws Error.
void register_component();

// Opens an owned memory domain. Its owner, such as the PML's worker, has the lock and the keeper:
// the owner calls into the domain from one thread at a time, and sees to progress. Throws Error.
[[nodiscard]] uct_md_h open_owned_domain(const endpoint::Environment& environment);

// uct_md_mem_reg(), for memory that only NICs can reach. Returns null if a NIC refuses. A read from
// or into such memory fails, and harms nothing else, while the connection does not run over NICs at
// both ends.
[[nodiscard]] uct_mem_h register_dma_buf(uct_md_h owned_domain, const DmaBuf& exported,
                                         MutableBytes memory, unsigned access) noexcept;

// Replaces uct_worker_progress(), which is inline and fits only the release whose header it is in.
// A domain must have been opened before.
unsigned progress(uct_worker_h worker) noexcept;

// How many of the last active messages that the endpoint has accepted have not yet left in full, as
// they wait for a path or a window. For an endpoint of an owned domain.
[[nodiscard]] std::size_t unsent_messages(uct_ep_h endpoint) noexcept;

// Whether uct_ep_am_zcopy() would spare a copy just now. For an endpoint of an owned domain.
[[nodiscard]] bool sends_in_place(uct_ep_h endpoint) noexcept;

// UCT's handlers take only messages that lie in one piece. This handler takes the messages of the
// same `id` that still lie in their packets, and gets the same argument. For an interface of an
// owned domain.
using ScatteredHandler = void (*)(void* argument, Bytes message, Scattered& pieces) noexcept;
void set_scattered_handler(uct_iface_h interface, std::uint8_t id,
                           ScatteredHandler handler) noexcept;

// The peer is about to end, so the resources that it holds at this rank are given back. The
// endpoint still works.
void on_goodbye(uct_ep_h endpoint) noexcept;

// In an owned domain nothing is logged as an error. A Failure says why a call into the domain last
// failed, or why its error handler was last called.
struct Failure {
  std::string text;
  bool peer_is_gone = false;
};
[[nodiscard]] const Failure& last_failure(uct_md_h domain) noexcept;

// Adds the descriptors and the deadline that the owner's keeper must wait for.
void add_wakeups(uct_md_h domain, Wakeups& wakeups) noexcept;

}  // namespace roceway::uct
