// A coll component whose code lies in the PML's library.
#pragma once

#include <dlfcn.h>

#include "mca/coll/entry.h"
#include "mca/pml/identity.h"

namespace roceway::mca {

// `Identity` has its kName, its kPriority, and kEntry, the symbol of its CollEntry.
template <typename Identity>
mca_coll_base_component_t make_thin_component() noexcept {
  static const CollEntry* entry = nullptr;
  mca_coll_base_component_t component{};
  mca_base_component_t& base = component.collm_version;
  identify(base, "coll", release::kCollMinorVersion);
  std::strncpy(base.mca_component_name, Identity::kName, sizeof base.mca_component_name - 1);
  base.mca_component_major_version = 1;
  // Open MPI has chosen its PML by now, and loads components with their symbols global.
  component.collm_init_query = [](bool /*progress_threads*/, bool /*mpi_threads*/) noexcept {
    entry = static_cast<const CollEntry*>(dlsym(RTLD_DEFAULT, Identity::kEntry));
    return entry != nullptr && entry->is_available() ? int{OMPI_SUCCESS}
                                                     : int{OMPI_ERR_NOT_AVAILABLE};
  };
  component.collm_comm_query = [](ompi_communicator_t* communicator, int* priority) noexcept {
    *priority = Identity::kPriority;
    return entry->make_module(communicator);
  };
  return component;
}

}  // namespace roceway::mca
