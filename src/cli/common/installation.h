// Where this copy of Roceway has its files.
#pragma once

#include <string>

namespace roceway::cli {

struct Installation {
  // Relative to the running executable, so a prefix may be moved or linked to.
  [[nodiscard]] static Installation locate();

  std::string command;
  std::string library_folder;
  std::string ucx_transport;
  std::string gpu_query;
  std::string component_folder;
  std::string pml;
  std::string open_mpi_component_folder;
};

}  // namespace roceway::cli
