// coll/roceway runs on the PML's stack, so its code lies in the PML's library. The component's own
// library only looks up a CollEntry there.
#pragma once

#include "mca/common/prelude.h"

#include "ompi/mca/coll/coll.h"

namespace roceway::mca {

struct CollEntry {
  bool (*is_available)();
  // Returns null for a communicator that the component does not serve.
  mca_coll_base_module_t* (*make_module)(ompi_communicator_t* communicator);
};

}  // namespace roceway::mca
