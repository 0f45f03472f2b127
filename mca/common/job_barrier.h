// The barrier at the end of MPI. A rank that left before it would be taken for dead.
#pragma once

namespace roceway::mca {

// Returns when all ranks of the job have called it, however long that takes. Stack::start_closing()
// comes first.
void wait_for_job() noexcept;

}  // namespace roceway::mca
