// coll/roceway: how Open MPI finds and chooses it.
#include <dlfcn.h>

#include "mca/coll/entry.h"
#include "mca/pml/identity.h"

extern "C" [[gnu::visibility("default")]] mca_coll_base_component_t mca_coll_roceway_component;

namespace roceway::mca {
namespace {

const CollEntry* entry = nullptr;

mca_coll_base_component_t make_component() noexcept {
  mca_coll_base_component_t component{};
  identify(component.collm_version, "coll", release::kCollMinorVersion);
  component.collm_version.mca_component_major_version = 1;
  // Open MPI has chosen its PML by now, and loads components with their symbols global.
  component.collm_init_query = [](bool /*progress_threads*/, bool /*mpi_threads*/) noexcept {
    entry = static_cast<const CollEntry*>(dlsym(RTLD_DEFAULT, kCollEntry));
    return entry != nullptr && entry->is_available() ? int{OMPI_SUCCESS}
                                                     : int{OMPI_ERR_NOT_AVAILABLE};
  };
  component.collm_comm_query = [](ompi_communicator_t* communicator, int* priority) noexcept {
    // Above tuned's 30, and han's 35 in Open MPI 5. Below sync and cuda, which wrap what is under
    // them.
    *priority = 40;
    return entry->make_module(communicator);
  };
  return component;
}

}  // namespace
}  // namespace roceway::mca

mca_coll_base_component_t mca_coll_roceway_component = roceway::mca::make_component();
