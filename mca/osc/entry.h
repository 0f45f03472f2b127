// osc/roceway runs on the PML's stack, so its code lies in the PML's library. The component's own
// library only looks up a RocewayOscEntry there.
#pragma once

#include "ompi/mca/osc/osc.h"

#define ROCEWAY_OSC_ENTRY "roceway_osc_entry"

struct RocewayOscEntry {
  int (*is_available)(void);  // NOLINT(*-redundant-void-arg)
  ompi_osc_base_component_select_fn_t select;
  ompi_osc_base_component_finalize_fn_t finalize;
};
