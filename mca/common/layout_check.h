// Whether the Open MPI that is loaded is one that this build fits.
#pragma once

namespace roceway::mca {

// Ends the process with a message if it is not. It comes before any use of Open MPI's structures.
void check_open_mpi() noexcept;

// After that. Open MPI 4.1.0 loses its place in a derived datatype when what it is given to unpack
// ends within an element.
[[nodiscard]] bool misplaces_split_elements() noexcept;

}  // namespace roceway::mca
