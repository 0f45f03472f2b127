// Polls the worker, and completes what it hands back.
#pragma once

namespace roceway::mca {

// Returns how much there was to do.
int progress() noexcept;
// opal_progress(), for a call that returns whether or not anything has come.
void progress_for_test() noexcept;

// Open MPI does not tell a PML whether it is polled for MPI_Wait or for MPI_Test. So between these
// two, its four tests come through us, and so do the waits for any and for some.
void watch_tests() noexcept;
void stop_watching_tests() noexcept;

}  // namespace roceway::mca
