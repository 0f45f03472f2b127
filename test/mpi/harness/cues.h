// Files in the working folder, through which ranks and the script that started them take turns
// without MPI.
#pragma once

#include <string>

namespace roceway::mpi_test {

// The file holds this process's ID.
void give_cue(const std::string& name);
// Sleeps until the file exists.
void await_cue(const std::string& name);

}  // namespace roceway::mpi_test
