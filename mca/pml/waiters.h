// Threads that wait for the PML's requests: one polls, and the others sleep.
#pragma once

#include <span>

#include "mca/common/prelude.h"

#include "ompi/request/request.h"

namespace roceway::mca {

// Open MPI has such a scheme, in which a thread that is woken spins until its waker has left the
// call. If both share a core, that takes a whole time slice. So its waits are entered only after
// this.
//
// Returns when all of the PML's among `requests` have completed, or when a request has failed.
void await_requests(std::span<ompi_request_t* const> requests) noexcept;
// The same for one request of any kind, whose completion calls wake_waiters().
void await_completion(const ompi_request_t& request) noexcept;
// For a request that has just completed, where there may be several threads.
void wake_waiters(const ompi_request_t& request, bool failed) noexcept;

// Has MPI_Wait and MPI_Waitall start with await_requests(). It comes after watch_tests(), and
// stop_watching_tests() undoes it.
void watch_waits() noexcept;

}  // namespace roceway::mca
