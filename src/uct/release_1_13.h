// The private structures of UCX 1.13 that a transport fills in, as far as UCX reads them. No
// distribution installs their headers; test/uct/layout-test compares these with the real ones.
#pragma once

#include <ucs/config/parser.h>
#include <ucs/datastruct/list.h>
#include <uct/api/uct.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace roceway::uct::abi {

inline constexpr unsigned kMajor = 1;
inline constexpr unsigned kMinor = 13;

struct Component {
  std::array<char, UCT_COMPONENT_NAME_MAX> name;
  ucs_status_t (*list_domains)(uct_component_h, uct_md_resource_desc_t**, unsigned*);
  ucs_status_t (*open_domain)(uct_component_h, const char*, const uct_md_config_t*, uct_md_h*);
  ucs_status_t (*open_manager)(uct_component_h, uct_worker_h, const uct_cm_config_t*, uct_cm_h*);
  ucs_status_t (*unpack_key)(uct_component_h, const void*, uct_rkey_t*, void**);
  ucs_status_t (*map_key)(uct_component_h, uct_rkey_t, void*, std::uint64_t, void**);
  ucs_status_t (*release_key)(uct_component_h, uct_rkey_t, void*);
  ucs_config_global_list_entry_t domain_config;
  ucs_config_global_list_entry_t manager_config;
  ucs_list_link_t transports;
  ucs_list_link_t link;
  std::uint64_t flags;
  void (*publish_domain)(uct_md_h);
};

struct DeviceEntry {
  std::array<char, UCT_DEVICE_NAME_MAX> name;
  uct_device_type_t type;
  ucs_sys_device_t system_device;
};

struct TransportEntry {
  std::array<char, UCT_TL_NAME_MAX> name;
  ucs_status_t (*list_devices)(uct_md_h, DeviceEntry**, unsigned*);
  ucs_status_t (*open_interface)(uct_md_h, uct_worker_h, const uct_iface_params_t*,
                                 const uct_iface_config_t*, uct_iface_h*);
  ucs_config_global_list_entry_t config;
  ucs_list_link_t link;
};

struct Deregistration {
  std::uint64_t fields;
  unsigned flags;
  uct_mem_h handle;
};

struct DomainOperations {
  void (*close)(uct_md_h);
  ucs_status_t (*query)(uct_md_h, uct_md_attr_t*);
  ucs_status_t (*allocate)(uct_md_h, std::size_t*, void**, ucs_memory_type_t, unsigned, const char*,
                           uct_mem_h*);
  ucs_status_t (*free)(uct_md_h, uct_mem_h);
  ucs_status_t (*advise)(uct_md_h, uct_mem_h, void*, std::size_t, unsigned);
  ucs_status_t (*register_memory)(uct_md_h, void*, std::size_t, unsigned, uct_mem_h*);
  ucs_status_t (*deregister_memory)(uct_md_h, const Deregistration*);
  ucs_status_t (*query_memory)(uct_md_h, const void*, std::size_t, uct_md_mem_attr_t*);
  ucs_status_t (*pack_key)(uct_md_h, uct_mem_h, const void*, void*);
  int (*accepts_address)(uct_md_h, const ucs_sock_addr_t*, uct_sockaddr_accessibility_t);
  ucs_status_t (*detect_memory_type)(uct_md_h, const void*, std::size_t, ucs_memory_type_t*);
};

struct Domain {
  const DomainOperations* operations;
  uct_component_h component;
};

struct MessageHandler {
  uct_am_callback_t function;
  void* argument;
  std::uint32_t flags;
};

struct Interface {
  uct_iface_t handle;
  const void* internal_operations;
  uct_md_h domain;
  uct_worker_h worker;
  std::array<MessageHandler, UCT_AM_ID_MAX> handlers;
  uct_am_tracer_t tracer;
  void* tracer_argument;
  uct_error_handler_t error_handler;
  void* error_argument;
  std::uint32_t error_flags;
  uct_worker_cb_id_t progress_id;
  std::uint32_t progress_users;
  unsigned progress_flags;
  unsigned allocator_count;
  std::array<uct_alloc_method_t, UCT_ALLOC_METHOD_LAST> allocators;
  ucs_log_level_t failure_level;
  std::size_t max_endpoints;
  void* statistics;  // Only in a UCX that is built with them.
};

// Exported by libuct for its own loadable transports.
extern "C" {
extern ucs_list_link_t uct_components_list;
extern const char uct_base_iface_internal_ops;
void uct_base_iface_progress_enable(uct_iface_h, unsigned);
void uct_base_iface_progress_disable(uct_iface_h, unsigned);
}

}  // namespace roceway::uct::abi
