// The settings as MCA parameters, and the counters as MPI_T performance variables.
#pragma once

#include "mca/common/prelude.h"

#include "base/counters/counters.h"
#include "base/log.h"
#include "base/settings/settings.h"
#include "opal/mca/mca.h"
#include "statistics/publisher.h"

namespace roceway::mca {

// The publisher of this process's statistics.
[[nodiscard]] statistics::Publisher& publisher();
[[nodiscard]] inline Counters& counters() { return publisher().segment().counters; }

void register_parameters(const mca_base_component_t& component);

// Reads the settings from the environment and Open MPI's files, in the order of
// base/settings/setting_sources.h. Throws Error.
[[nodiscard]] Settings read_settings();

// Warns of misspelt names, and of parameters that have no effect over Roceway. Throws Error for one
// that would do harm.
void review_parameters(Log& log);

}  // namespace roceway::mca
