// Threads that wait for the PML's requests: one polls, and the others sleep.
#pragma once

#include <span>

#include "mca/common/prelude.h"

#include "ompi/request/request.h"

namespace roceway::mca {

[[nodiscard]] inline bool is_complete(const ompi_request_t& request) noexcept {
  return __atomic_load_n(&request.req_complete, __ATOMIC_SEQ_CST) == REQUEST_COMPLETED;
}
[[nodiscard]] bool any_has_failed(std::span<ompi_request_t* const> requests) noexcept;

// In Open MPI's own scheme for waiting threads, a thread that is woken spins until its waker has
// left the call. If both share a core, that takes a whole time slice. So Open MPI's waits are
// entered only after await_requests().
//
// Returns when all of the PML's requests among `requests` have completed, or when a request has
// failed.
void await_requests(std::span<ompi_request_t* const> requests) noexcept;
// Returns when `request` has completed. It may be of any kind whose completion calls
// wake_waiters().
void await_completion(const ompi_request_t& request) noexcept;
// Wakes the thread that waits for a request which has just completed, or all threads if the request
// has failed.
void wake_waiters(const ompi_request_t& request, bool failed) noexcept;

}  // namespace roceway::mca
