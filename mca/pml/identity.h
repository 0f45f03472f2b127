// The names and numbers by which Open MPI knows pml/roceway and coll/roceway.
#pragma once

#include <cstring>

#include "mca/common/prelude.h"

#include "ompi/mca/pml/pml.h"

namespace roceway::mca {

inline constexpr const char* kName = "roceway";

// The interfaces of both frameworks have the major version 2.
inline void identify(mca_base_component_t& base, const char* framework,
                     int minor_version) noexcept {
  base.mca_major_version = MCA_BASE_VERSION_MAJOR;
  base.mca_minor_version = MCA_BASE_VERSION_MINOR;
  base.mca_release_version = MCA_BASE_VERSION_RELEASE;
  std::strncpy(base.mca_project_name, "ompi", sizeof base.mca_project_name - 1);
  base.mca_project_major_version = OMPI_MAJOR_VERSION;
  base.mca_project_minor_version = OMPI_MINOR_VERSION;
  base.mca_project_release_version = OMPI_RELEASE_VERSION;
  std::strncpy(base.mca_type_name, framework, sizeof base.mca_type_name - 1);
  base.mca_type_major_version = 2;
  base.mca_type_minor_version = minor_version;
  std::strncpy(base.mca_component_name, kName, sizeof base.mca_component_name - 1);
}

// A component with none of its functions.
inline mca_pml_base_component_t identify_pml() noexcept {
  mca_pml_base_component_t component{};
  identify(component.pmlm_version, "pml", release::kPmlMinorVersion);
  return component;
}

}  // namespace roceway::mca
