// How Open MPI finds and chooses osc/roceway.
#define _GNU_SOURCE 1

#include <dlfcn.h>

#include "ompi_config.h"

#include "mca/osc/entry.h"
#include "mpi.h"
#include "ompi/constants.h"

static const struct RocewayOscEntry* entry;

// Open MPI has chosen its PML by now, and loads components with their symbols global.
static int initialise(bool progress_threads, bool mpi_threads) {
  (void)progress_threads, (void)mpi_threads;
  entry = dlsym(RTLD_DEFAULT, ROCEWAY_OSC_ENTRY);
  return entry != NULL && entry->is_available() ? OMPI_SUCCESS : OMPI_ERR_NOT_AVAILABLE;
}

// The priority is above those of osc/rdma and osc/sm, which have 101 and 100.
static int query(struct ompi_win_t* window, void** base, size_t size, int unit,
                 struct ompi_communicator_t* communicator, struct opal_info_t* info, int flavor) {
  (void)window, (void)base, (void)size, (void)unit, (void)communicator, (void)info;
  return flavor == MPI_WIN_FLAVOR_SHARED ? -1 : 200;
}

static int make_window(struct ompi_win_t* window, void** base, size_t size, int unit,
                       struct ompi_communicator_t* communicator, struct opal_info_t* info,
                       int flavor, int* model) {
  return entry->select(window, base, size, unit, communicator, info, flavor, model);
}

static int finalise(void) { return entry->finalize(); }

__attribute__((visibility("default"))) ompi_osc_base_component_t mca_osc_roceway_component = {
    .osc_version = {OMPI_OSC_BASE_VERSION_3_0_0, .mca_component_name = "roceway",
                    .mca_component_major_version = 1},
    .osc_init = initialise,
    .osc_query = query,
    .osc_select = make_window,
    .osc_finalize = finalise,
};
