// Finds the hosts of a communicator's ranks, in a way that gives all of them the same answer.
#pragma once

#include <memory>

#include "mca/common/prelude.h"

#include "collective/placement.h"
#include "ompi/communicator/communicator.h"

namespace roceway::mca {

// Tells the job of this rank's host, and whether it has loaded coll/roceway. Must be called before
// the modex. Throws Error.
void publish_host_key();

// Communicators of one group share a placement, which retains that group. Returns null if a member
// has not loaded coll/roceway, or if the members are of several jobs. Ends the job if a member has
// not published its host key.
[[nodiscard]] std::shared_ptr<const collective::Placement> placement_of(
    ompi_communicator_t* communicator);

}  // namespace roceway::mca
