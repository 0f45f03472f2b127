#include "mca/coll/han.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "opal/mca/base/mca_base_var.h"

namespace roceway::mca::han {

// The priority is a read-only variable, so it is changed where it is stored.
void turn_off_by_default() noexcept {
  if (!release::kHanIsOnByDefault) return;
  const int index = mca_base_var_find("ompi", "coll", "han", "priority");
  int* priority = nullptr;
  mca_base_var_source_t source = MCA_BASE_VAR_SOURCE_DEFAULT;
  if (index >= 0 &&
      mca_base_var_get_value(index, static_cast<void*>(&priority), &source, nullptr) ==
          OPAL_SUCCESS &&
      source == MCA_BASE_VAR_SOURCE_DEFAULT) {
    *priority = -1;
  }
}

bool must_stay_on_top(const mca_coll_base_module_t& module) noexcept {
  return release::kHanMustStayOnTop &&
         std::string_view{module.super.obj_class->cls_name} == "mca_coll_han_module_t";
}

void HiddenModules::add(mca_coll_base_module_t* module) {
  if (module->coll_module_disable != nullptr && std::ranges::count(modules_, module) == 0) {
    modules_.push_back(module);
  }
}

void HiddenModules::disable(ompi_communicator_t* communicator) noexcept {
  for (mca_coll_base_module_t* const module : std::exchange(modules_, {})) {
    module->coll_module_disable(module, communicator);
  }
}

}  // namespace roceway::mca::han
