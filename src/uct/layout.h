// The private structures of UCX that a transport fills in, as far as they are the same in every
// supported release. The others are in releases/, where each file says what changed.
//
// No distribution installs their headers. A test compares them with the real ones,
// and reads these files for it: the comment behind a structure is UCX's name for it, and so is the
// one behind a field, where that differs.
#pragma once

#include <ucs/config/parser.h>
#include <ucs/datastruct/list.h>
#include <uct/api/uct.h>

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/returning.h"

// Exported by libuct for its own loadable transports.
extern "C" {
extern ucs_list_link_t uct_components_list;
void uct_base_iface_progress_enable(uct_iface_h, unsigned);
void uct_base_iface_progress_disable(uct_iface_h, unsigned);
// Weak, so that an older release gets as far as being refused by name.
[[gnu::weak]] ucs_status_t uct_base_iface_estimate_perf(uct_iface_h, void*);
[[gnu::weak]] ucs_status_t uct_iface_base_query_v2(uct_iface_h, void*);  // From 1.20.
}

namespace roceway::uct::abi {

// Converts to any entry of a table of operations.
inline constexpr Returning<UCS_ERR_UNSUPPORTED> kUnsupported;

// An entry of a table for a call that is refused, whatever its parameters.
class Refused {
 public:
  ucs_status_t (*function)() = kUnsupported;
};

using ComponentName = std::array<char, UCT_COMPONENT_NAME_MAX>;
using ListDomains = ucs_status_t (*)(uct_component_h, uct_md_resource_desc_t**, unsigned*);
using OpenDomain = ucs_status_t (*)(uct_component_h, const char*, const uct_md_config_t*,
                                    uct_md_h*);
using UnpackKey = ucs_status_t (*)(uct_component_h, const void*, uct_rkey_t*, void**);
using ReleaseKey = ucs_status_t (*)(uct_component_h, uct_rkey_t, void*);
using CompareKeys = ucs_status_t (*)(uct_component_h, uct_rkey_t, uct_rkey_t, const void*, int*);
using OpenInterface = ucs_status_t (*)(uct_md_h, uct_worker_h, const uct_iface_params_t*,
                                       const uct_iface_config_t*, uct_iface_h*);
using QueryDomain = ucs_status_t (*)(uct_md_h, void*);
using QueryInterface = ucs_status_t (*)(uct_iface_h, void*);

struct DeviceEntry {  // uct_tl_device_resource_t
  std::array<char, UCT_DEVICE_NAME_MAX> name;
  uct_device_type_t type;
  ucs_sys_device_t system_device;  // sys_device
};
using ListDevices = ucs_status_t (*)(uct_md_h, DeviceEntry**, unsigned*);

struct Deregistration {  // The start of uct_md_mem_dereg_params_t
  std::uint64_t field_mask;
  unsigned flags;
  uct_mem_h handle;  // memh
};
using Deregister = ucs_status_t (*)(uct_md_h, const Deregistration*);

struct Domain {            // uct_md_t
  const void* operations;  // ops
  uct_component_h component;
};

struct MessageHandler {        // uct_am_handler_t
  uct_am_callback_t function;  // cb
  void* argument;              // arg
  std::uint32_t flags;
};

struct Interface {                  // Room for uct_base_iface_t
  uct_iface_t handle;               // super
  const void* internal_operations;  // internal_ops
  uct_md_h domain;                  // md
  uct_worker_h worker;
  std::array<MessageHandler, UCT_AM_ID_MAX> handlers;  // am
  uct_am_tracer_t tracer;                              // am_tracer
  void* tracer_argument;                               // am_tracer_arg
  uct_error_handler_t error_handler;                   // err_handler
  void* error_argument;                                // err_handler_arg
  std::uint32_t error_flags;                           // err_handler_flags
  uct_worker_cb_id_t progress_id;                      // prog.id
  std::uint32_t progress_users;                        // prog.refcount
  unsigned progress_flags;
  unsigned allocator_count;                                          // config.num_alloc_methods
  std::array<uct_alloc_method_t, UCT_ALLOC_METHOD_LAST> allocators;  // config.alloc_methods
  ucs_log_level_t failure_level;                                     // config.failure_level
  std::size_t max_endpoints;                                         // config.max_num_eps
  void* statistics;                                                  // Only in some builds
};

// UCX 1.`Minor`. Each release derives from the one before it, and hides the structures that have
// changed.
template <unsigned Minor>
class Release;

}  // namespace roceway::uct::abi
