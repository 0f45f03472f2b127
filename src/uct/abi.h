// The private layout of the UCX that this is built for, and what follows from it.
#pragma once

#include <uct/api/version.h>

#include "base/returning.h"

#if UCT_VERNO_MAJOR == 1 && UCT_VERNO_MINOR == 13
#include "uct/release_1_13.h"
#else
#error "This release of UCX is not supported: its private structures are not described in src/uct."
#endif

namespace roceway::uct::abi {

// Throws Error if the UCX that is loaded is of another release.
void check_release();

// Fills in all but the operations.
void initialise(Interface& interface, uct_md_h domain, uct_worker_h worker,
                const uct_iface_params_t& parameters) noexcept;

// Converts to any entry of a table of operations.
inline constexpr Returning<UCS_ERR_UNSUPPORTED> kUnsupported;

}  // namespace roceway::uct::abi
