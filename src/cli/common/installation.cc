#include "cli/common/installation.h"

#include <unistd.h>

#include <filesystem>

#include "cli/common/environment.h"
#include "cli/common/lists.h"
#include "roceway_config.h"

namespace roceway::cli {
namespace {

// Setting the path replaces Open MPI's default, so the default has to be spelled out.
std::string other_component_folders(const GivenValues& given, const std::string& open_mpi_folder) {
  for (const char* name : {"mca_base_component_path", "mca_component_path"}) {
    const GivenValue* const folders = find_parameter(given, name);
    if (folders != nullptr && !folders->text.empty()) return folders->text;
  }
  const std::string personal = variable("HOME") + "/.openmpi/components";
  return access(personal.c_str(), X_OK) == 0 ? open_mpi_folder + ':' + personal : open_mpi_folder;
}

}  // namespace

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

// Open MPI stops at the first folder that is missing. With ours in front, its daemon on a host
// without Roceway would have no components at all, and mpirun would wait for it for ever. So ours
// goes in front only to prevail over another copy of Roceway.
std::string Installation::component_path(const GivenValues& given) const {
  const std::string others = other_component_folders(given, open_mpi_component_folder);
  for (const std::string& folder : split(others, ":")) {
    if (folder == component_folder) break;
    if (ROCEWAY_IN_OPEN_MPI && folder == open_mpi_component_folder) continue;
    if (access((folder + "/mca_pml_roceway.so").c_str(), F_OK) == 0) {
      return prepend(component_folder, ':', others);
    }
  }
  return append(others, ':', component_folder);
}

}  // namespace roceway::cli
