#include "uct/abi.h"

#include <ucp/api/ucp.h>

#include <limits>
#include <string>

#include "base/error.h"
#include "base/log.h"

namespace roceway::uct::abi {

void check_release() {
  unsigned major = 0;
  unsigned minor = 0;
  unsigned patch = 0;
  ucp_get_version(&major, &minor, &patch);
  if (major == kMajor && minor == kMinor) return;
  throw Error{host_name() + " has UCX " + std::to_string(major) + '.' + std::to_string(minor) +
              ", but this Roceway was built for UCX " + std::to_string(kMajor) + '.' +
              std::to_string(kMinor) + "; load that release, or build Roceway again"};
}

void initialise(Interface& interface, uct_md_h domain, uct_worker_h worker,
                const uct_iface_params_t& parameters) noexcept {
  interface.internal_operations = &uct_base_iface_internal_ops;
  interface.domain = domain;
  interface.worker = worker;
  if ((parameters.field_mask & UCT_IFACE_PARAM_FIELD_ERR_HANDLER) != 0) {
    interface.error_handler = parameters.err_handler;
  }
  if ((parameters.field_mask & UCT_IFACE_PARAM_FIELD_ERR_HANDLER_ARG) != 0) {
    interface.error_argument = parameters.err_handler_arg;
  }
  interface.progress_id = UCS_CALLBACKQ_ID_NULL;
  interface.allocators = {UCT_ALLOC_METHOD_MMAP, UCT_ALLOC_METHOD_HEAP};
  interface.allocator_count = 2;
  interface.failure_level = UCS_LOG_LEVEL_DIAG;
  interface.max_endpoints = std::numeric_limits<std::size_t>::max();
}

}  // namespace roceway::uct::abi
