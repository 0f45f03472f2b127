// Where the ranks of a communicator are, as all of them are sure to see it.
#pragma once

#include <memory>

#include "mca/common/prelude.h"

#include "collective/placement.h"
#include "ompi/communicator/communicator.h"

namespace roceway::mca {

// Tells the job of this rank's host, and whether it has loaded coll/roceway. It belongs before the
// modex. Throws Error.
void publish_host_key();

// Communicators of one group share it, and it holds on to that group. Null if a member has not
// loaded coll/roceway, or if they are of several jobs. Ends the job if a member has not published
// its host_key.
[[nodiscard]] std::shared_ptr<const collective::Placement> placement_of(
    ompi_communicator_t* communicator);

}  // namespace roceway::mca
