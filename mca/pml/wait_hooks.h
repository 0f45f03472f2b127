// Roceway's wrappers around Open MPI's table of functions for MPI_Wait, MPI_Test and their kin.
#pragma once

namespace roceway::mca {

// The stack must be open from install_wait_hooks() until remove_wait_hooks().
void install_wait_hooks() noexcept;
void remove_wait_hooks() noexcept;

}  // namespace roceway::mca
