// The thread that answers `roceway why`, and that speaks up when the job is stuck.
#pragma once

#include <span>

#include "mca/common/prelude.h"

#include "base/log.h"
#include "ompi/communicator/communicator.h"
#include "protocol/worker.h"

namespace roceway::mca::hang_watch {

// Starts the thread. `processes` include those of this host, and all ranks have published their
// addresses. Only the first call counts. A job runs on if the system refuses the thread, and `log`
// is told.
void start(protocol::Worker& worker, const Settings& settings, Log& log,
           std::span<ompi_proc_t* const> processes) noexcept;
void stop() noexcept;

// The thread knows each communicator, so that the ranks which are missing from a collective can be
// named.
void add_communicator(const ompi_communicator_t& communicator) noexcept;
void remove_communicator(const ompi_communicator_t& communicator) noexcept;

}  // namespace roceway::mca::hang_watch
