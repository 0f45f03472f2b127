// Counts the system calls of one thread.
#pragma once

#include <map>

namespace roceway::mpi_test {

// From now on, the calling thread's system calls are counted. Left out are those that only an
// emulated machine makes: the clock's, Open MPI's yielding, and the writes that stand for
// Soft-RoCE's doorbell.
void start_counting_system_calls();
// How often each system call has been called since the last time.
std::map<int, long> take_system_calls();

}  // namespace roceway::mpi_test
