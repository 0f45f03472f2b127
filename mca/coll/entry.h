// coll/roceway runs on the PML's stack, so its code lies in the PML's library. The component's own
// library only finds this there.
#pragma once

#include "mca/common/prelude.h"

#include "ompi/mca/coll/coll.h"

namespace roceway::mca {

struct CollEntry {
  bool (*is_available)();
  // Null for a communicator that it does not serve.
  mca_coll_base_module_t* (*make_module)(ompi_communicator_t* communicator);
};

}  // namespace roceway::mca
