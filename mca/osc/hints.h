// A window's info keys.
#pragma once

#include "mca/common/prelude.h"

#include "ompi/win/win.h"

namespace roceway::mca {

// From now on the window reports MPI's keys, and lets the program change them.
void take_hints(ompi_win_t& window) noexcept;

}  // namespace roceway::mca
