#include "cli/common/installation.h"

#include <filesystem>

#include "roceway_config.h"

namespace roceway::cli {

Installation Installation::locate() {
  using std::filesystem::path;
  const path command = std::filesystem::read_symlink("/proc/self/exe");
  const path bin_to_lib = std::filesystem::relative(ROCEWAY_LIBDIR, ROCEWAY_BINDIR);
  const path libraries = (command.parent_path() / bin_to_lib).lexically_normal();
  return {.command = command,
          .library_folder = libraries,
          .ucx_transport = libraries / "libuct_roceway.so",
          .gpu_query = libraries / "libroceway_gpu_query.so",
          .component_folder = libraries / "openmpi",
          .pml = libraries / "openmpi" / "mca_pml_roceway.so",
          .open_mpi_component_folder = ROCEWAY_OPEN_MPI_COMPONENTS};
}

}  // namespace roceway::cli
