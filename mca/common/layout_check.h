// Whether the Open MPI that is loaded is one that this build fits.
#pragma once

namespace roceway::mca {

// Ends the process with a message if the loaded Open MPI does not fit this build. Must be called
// before any use of Open MPI's structures.
void check_open_mpi() noexcept;

// Whether the loaded release is 4.1.0, which loses its place in a derived datatype when the bytes
// to unpack end within an element. Valid after check_open_mpi().
[[nodiscard]] bool misplaces_split_elements() noexcept;

}  // namespace roceway::mca
