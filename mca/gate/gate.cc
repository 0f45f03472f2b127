// What stands for pml/roceway in Open MPI's own folder. Every job loads all that lies there, and
// the real component brings UCX with it, on Roceway's terms. So the gate links to nothing, and
// loads that component only for a job that has asked for it.
#include <dlfcn.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "mca/pml/identity.h"

extern "C" [[gnu::visibility("default")]] mca_pml_base_component_t mca_pml_roceway_component;

namespace {

// From here on Open MPI finds the real component in the place of the gate's.
bool become_real() noexcept {
  void* const library = dlopen(ROCEWAY_REAL_PML, RTLD_NOW | RTLD_GLOBAL);
  void* const real = library != nullptr ? dlsym(library, "mca_pml_roceway_component") : nullptr;
  if (real == nullptr) {
    std::fprintf(stderr, "roceway: cannot load pml/roceway: %s; install Roceway again\n",
                 dlerror());
    return false;
  }
  mca_pml_roceway_component = *static_cast<mca_pml_base_component_t*>(real);
  return mca_pml_roceway_component.pmlm_version.mca_register_component_params() == OMPI_SUCCESS;
}

mca_pml_base_component_t make_component() noexcept {
  mca_pml_base_component_t component = roceway::mca::identify_pml();
  component.pmlm_version.mca_register_component_params = []() noexcept {
    const bool lists_settings = std::strcmp(program_invocation_short_name, "ompi_info") == 0;
    return !lists_settings || become_real() ? int{OMPI_SUCCESS} : int{OMPI_ERR_NOT_AVAILABLE};
  };
  // Open MPI calls this only if it was asked for this PML by name.
  component.pmlm_init = [](int* priority, bool progress_threads, bool mpi_threads) noexcept {
    return become_real()
               ? mca_pml_roceway_component.pmlm_init(priority, progress_threads, mpi_threads)
               : nullptr;
  };
  return component;
}

}  // namespace

mca_pml_base_component_t mca_pml_roceway_component = make_component();
