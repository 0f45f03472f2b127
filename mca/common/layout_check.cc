#include "mca/common/layout_check.h"

#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <string>

#include "base/log.h"
#include "mca/common/prelude.h"

#include "ompi/datatype/ompi_datatype.h"
#include "ompi/proc/proc.h"
#include "ompi/request/request.h"
#include "ompi/win/win.h"

namespace roceway::mca {
namespace {

bool has_loaded_4_1_0 = false;

struct ClassSize {
  const opal_class_t* loaded;
  std::size_t compiled;
  // Whether Roceway makes objects of this class itself. The other classes may grow at their end
  // from one release to the next.
  bool embedded;
  const char* options;  // The options of Open MPI's configure that change the size.
};

// Ends the process without end_job(), which relies on Open MPI's structures.
[[noreturn]] void refuse_library(const std::string& loaded, const std::string& why) {
  Log{LogLevel::kError}.error(host_name() + " has loaded " + loaded + why);
  _exit(1);
}

void check_sizes(const std::string& library, bool same_release) {
  const auto classes = std::to_array<ClassSize>({
      {OBJ_CLASS(opal_object_t), sizeof(opal_object_t), true, "--enable-debug"},
      {OBJ_CLASS(opal_convertor_t), sizeof(opal_convertor_t), true, "--with-cuda"},
      {OBJ_CLASS(ompi_request_t), sizeof(ompi_request_t), true, "--enable-debug and --with-ft"},
      {OBJ_CLASS(ompi_datatype_t), sizeof(ompi_datatype_t), false, "--with-max-object-name"},
      {OBJ_CLASS(ompi_group_t), sizeof(ompi_group_t), false, "--enable-sparse-groups"},
      {OBJ_CLASS(ompi_communicator_t), sizeof(ompi_communicator_t), false,
       "--enable-peruse and --with-ft"},
      {OBJ_CLASS(ompi_win_t), sizeof(ompi_win_t), false, "--with-max-object-name"},
  });
  const auto refuse = [&](const ClassSize& one) {
    refuse_library(library, std::string{", whose "} + one.loaded->cls_name + " has " +
                                std::to_string(one.loaded->cls_sizeof) + " bytes, and " +
                                std::to_string(one.compiled) +
                                " in the headers that this Roceway was built with; likely they " +
                                "differ in " + one.options + ", so build Roceway again with a " +
                                "tree that is configured as `ompi_info --config` shows");
  };
  for (const ClassSize& one : classes) {
    if ((one.embedded || same_release) && one.loaded->cls_sizeof != one.compiled) refuse(one);
  }
#ifdef OMPI_PROC_ENDPOINT_TAG_PML
  // A process has a slot for each kind of transport that was built, and Roceway writes to one.
  // Writing to another transport's slot does no harm, as that transport is not in use.
  const ClassSize process{OBJ_CLASS(ompi_proc_t), sizeof(ompi_proc_t), false,
                          "--with-ucx, --with-ofi, --with-psm2 or --with-portals4"};
  constexpr std::size_t kSlotsBehind = OMPI_PROC_ENDPOINT_TAG_MAX - OMPI_PROC_ENDPOINT_TAG_PML - 1;
  if (process.loaded->cls_sizeof + kSlotsBehind * sizeof(void*) < process.compiled) refuse(process);
#endif
}

}  // namespace

// Open MPI loads a component of another series too, if the PML's interface has the same number.
void check_open_mpi() noexcept {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int size = 0;
  PMPI_Get_library_version(text.data(), &size);
  const std::string loaded{text.data(), std::strcspn(text.data(), ",")};
  const std::string series =
      std::to_string(OMPI_MAJOR_VERSION) + '.' + std::to_string(OMPI_MINOR_VERSION);
  const std::string prefix = " v" + series + '.';
  const std::size_t at = loaded.find(prefix);
  if (at == std::string::npos) {
    refuse_library(loaded, ", but this Roceway was built for Open MPI " + series +
                               "; build it again with --with-ompi");
  }
  // Letters may follow, as in a vendor's 4.1.7rc1.
  const long release = std::strtol(&loaded[at + prefix.size()], nullptr, 10);
  check_sizes(loaded, release == OMPI_RELEASE_VERSION);
  has_loaded_4_1_0 = series == "4.1" && release == 0;
}

bool misplaces_split_elements() noexcept { return has_loaded_4_1_0; }

}  // namespace roceway::mca
