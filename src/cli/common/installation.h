// Where this copy of Roceway has its files.
#pragma once

#include <string>

#include "base/settings/setting_sources.h"

namespace roceway::cli {

struct Installation {
  // Finds the files relative to the running executable, so a prefix may be moved or linked to.
  [[nodiscard]] static Installation locate();

  // The search path on which Open MPI finds its own components, those that `given` names, and ours.
  [[nodiscard]] std::string component_path(const GivenValues& given) const;

  std::string command;
  std::string library_folder;
  std::string ucx_transport;
  std::string gpu_query;
  std::string component_folder;
  std::string pml;
  std::string open_mpi_component_folder;
};

}  // namespace roceway::cli
