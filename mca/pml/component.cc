// How Open MPI finds, starts, polls and ends pml/roceway.
#include <climits>

#include "base/returning.h"
#include "endpoint/address.h"
#include "mca/coll/han.h"
#include "mca/coll/request.h"
#include "mca/common/job_barrier.h"
#include "mca/common/layout_check.h"
#include "mca/common/open_mpi.h"
#include "mca/common/parameters.h"
#include "mca/common/stack.h"
#include "mca/gpu/request.h"
#include "mca/monitor/hang_watch.h"
#include "mca/pml/identity.h"
#include "mca/pml/progress.h"
#include "mca/pml/receive.h"
#include "mca/pml/send.h"
#include "mca/pml/wait_hooks.h"
#include "mca/release/release.h"
#include "ompi/mca/pml/base/base.h"
#include "uct/quiet_load.h"

extern "C" [[gnu::visibility("default")]] mca_pml_base_component_t mca_pml_roceway_component;

namespace roceway::mca {
namespace {

int dump(ompi_communicator_t* /*communicator*/, int /*verbose*/) noexcept {
  for (const CounterInfo& counter : counter_table()) {
    opal_output(0, "roceway: %s %ju", counter.name, (counters().*counter.member).value());
  }
  return OMPI_SUCCESS;
}

int add_communicator(ompi_communicator_t* communicator) noexcept {
  if (!release::has_context(*communicator)) {
    end_job(
        "the launcher has given a communicator that is made from a group a number that does not "
        "fit in Roceway's messages; make fewer than 4 million of them under one launcher");
  }
  hang_watch::add_communicator(*communicator);
  Stack::begin_run();
  return OMPI_SUCCESS;
}

mca_pml_base_module_t make_module() noexcept {
  constexpr Returning<int{OMPI_SUCCESS}> kNothingToDo;
  mca_pml_base_module_t module{};
  // Peers are looked up on first use, and matching needs no state for a communicator.
  module.pml_add_procs = [](ompi_proc_t** processes, std::size_t count) noexcept {
    const int result = mca_pml_base_pml_check_selected(kName, processes, count);
    if (result == OMPI_SUCCESS) Stack::on_processes({processes, count});
    return result;
  };
  module.pml_del_procs = kNothingToDo;
  module.pml_enable = kNothingToDo;
  module.pml_add_comm = add_communicator;
  module.pml_del_comm = [](ompi_communicator_t* communicator) noexcept {
    hang_watch::remove_communicator(*communicator);
    if (Stack::is_open()) Stack::worker().drop_context(release::context_of(*communicator));
    return int{OMPI_SUCCESS};
  };
  module.pml_progress = progress;
  module.pml_start = [](std::size_t count, ompi_request_t** requests) noexcept {
    int result = OMPI_SUCCESS;
    for (std::size_t i = 0; i < count && result == OMPI_SUCCESS; ++i) {
      if (requests[i] != nullptr && requests[i]->req_type == OMPI_REQUEST_PML) {
        result = requests[i]->req_start(1, &requests[i]);
      }
    }
    return result;
  };
  module.pml_dump = dump;
  SendRequest::fill_in(module);
  ReceiveRequest::fill_in(module);
  module.pml_max_contextid = 1U << 24;
  module.pml_max_tag = INT_MAX;
  release::fill_in(module);
  return module;
}

// Open MPI calls this only if it was asked for this PML by name. So a failure ends the job, and
// does not leave the job to another transport.
mca_pml_base_module_t* initialise(int* priority, bool /*progress_threads*/,
                                  bool /*mpi_threads*/) noexcept {
  static mca_pml_base_module_t module = make_module();
  check_open_mpi();
  if (release::wants_fault_tolerance()) {
    end_job(
        "the job asks for ULFM, which Roceway does not support, as it ends a job that has lost a "
        "rank; leave out --with-ft and mpi_ft_enable, or run the job without Roceway");
  }
  han::turn_off_by_default();
  Stack::open();
  flush_warnings();  // The program may abort as soon as it has control.
  install_wait_hooks();
  *priority = 100;
  return &module;
}

int finalise() noexcept {
  if (!Stack::is_open()) return OMPI_SUCCESS;
  Stack::start_closing();
  while (!Stack::worker().drained()) opal_progress();
  flush_warnings();
  wait_for_job();  // Meanwhile the keeper answers the ranks that are not yet drained.
  opal_progress_unregister(progress);
  remove_wait_hooks();
  Stack::close();
  SendRequest::clear_free_list();
  ReceiveRequest::clear_free_list();
  ShadowRequest::clear_free_list();
  CollectiveRequest::clear_free_list();
  return OMPI_SUCCESS;
}

int register_component() noexcept {
  uct::restore_signal_handlers();
  register_parameters(mca_pml_roceway_component.pmlm_version);
  return OMPI_SUCCESS;
}

mca_pml_base_component_t make_component() noexcept {
  mca_pml_base_component_t component = identify_pml();
  mca_base_component_t& base = component.pmlm_version;
  // Open MPI checks that all hosts agree on this number.
  base.mca_component_major_version = endpoint::kWireVersion;
  base.mca_register_component_params = register_component;
  component.pmlm_init = initialise;
  component.pmlm_finalize = finalise;
  return component;
}

}  // namespace
}  // namespace roceway::mca

mca_pml_base_component_t mca_pml_roceway_component = roceway::mca::make_component();
