// coll/roceway runs on the PML's stack, so its code lies in the PML's library. The component's own
// library only finds this there.
#pragma once

#include <string_view>

#include "mca/common/prelude.h"

#include "ompi/mca/coll/coll.h"

namespace roceway::mca {

struct CollEntry {
  bool (*is_available)();
  // Null for a communicator that it does not serve.
  mca_coll_base_module_t* (*make_module)(ompi_communicator_t* communicator);
};

[[nodiscard]] inline bool must_stay_on_top(const mca_coll_base_module_t& module) noexcept {
  return release::kHanMustStayOnTop &&
         std::string_view{module.super.obj_class->cls_name} == "mca_coll_han_module_t";
}

}  // namespace roceway::mca
