// What the kernel knows of this process, and what it lets it do.
#pragma once

#include <string>

namespace roceway::mpi_test {

// Makes a system call fail with EPERM from now on, as a container's seccomp profile does.
void forbid_system_call(unsigned number);

long long resident_bytes();

// Call straight after MPI_Init: MPI_T loads all of Open MPI's components, UCX's among them.
void note_signal_handlers();
// The path of the library whose handler `signal` had at that time; empty if it had none.
const std::string& signal_owner(int signal);

}  // namespace roceway::mpi_test
