// The settings as MCA parameters, and the counters as MPI_T performance variables.
#pragma once

#include "mca/common/prelude.h"

#include "base/counters.h"
#include "base/settings.h"
#include "opal/mca/mca.h"
#include "statistics/publisher.h"

namespace roceway::mca {

// Of this process.
[[nodiscard]] statistics::Publisher& publisher();
[[nodiscard]] inline Counters& counters() { return publisher().segment().counters; }

void register_parameters(const mca_base_component_t& component);

// An MCA parameter that is set prevails over the ROCEWAY_* variable. Throws Error.
[[nodiscard]] Settings read_settings();

}  // namespace roceway::mca
