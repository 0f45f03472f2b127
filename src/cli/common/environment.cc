#include "cli/common/environment.h"

#include <cstdlib>

#include "roceway_config.h"

namespace roceway::cli {

std::string variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? "" : value;
}

OpenMpiFolders open_mpi_folders() {
  const std::string moved = variable("OPAL_SYSCONFDIR");
  return {moved.empty() ? ROCEWAY_OPEN_MPI_CONFIGURATION : moved, ROCEWAY_OPEN_MPI_PARAMETER_SETS};
}

GivenValues given_values() { return given_in_environment_and_files(open_mpi_folders()); }

}  // namespace roceway::cli
