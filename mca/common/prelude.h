// Comes before any header of Open MPI's, and makes those compile as C++.
#pragma once

// clang-format off
#include "ompi_config.h"
#include ROCEWAY_OPEN_MPI_HEADER  // One of those in mca/release.
// clang-format on
