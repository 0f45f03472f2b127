// UCX 1.15: tables of settings have flags, and UCP has a new way to ask who can be reached.
#pragma once

#include "uct/releases/1_14.h"

namespace roceway::uct::abi {

template <>
class Release<15> : public Release<14> {
 public:
  struct Config {  // ucs_config_global_list_entry_t
    const char* name;
    const char* prefix;
    ucs_config_field_t* table;
    std::size_t size;
    ucs_list_link_t link;  // list
    std::uint8_t flags;
  };

  struct Component {  // uct_component_t
    ComponentName name;
    ListDomains list_domains;  // query_md_resources
    OpenDomain open_domain;    // md_open
    Refused cm_open;
    UnpackKey unpack_key;  // rkey_unpack
    Refused rkey_ptr;
    ReleaseKey release_key;  // rkey_release
    Config domain_config;    // md_config
    Config cm_config;
    ucs_list_link_t transports;  // tl_list
    ucs_list_link_t link;        // list
    std::uint64_t flags;
    void (*publish_domain)(uct_md_h);  // md_vfs_init
  };

  struct TransportEntry {  // uct_tl_t
    std::array<char, UCT_TL_NAME_MAX> name;
    ListDevices list_devices;      // query_devices
    OpenInterface open_interface;  // iface_open
    Config config;
    ucs_list_link_t link;  // list
  };

  struct DomainAttributes {  // The start of uct_md_attr_v2_t
    std::uint64_t field_mask;
    std::uint64_t max_alloc;
    std::size_t max_registration;  // max_reg
    std::uint64_t flags;
    std::uint64_t registered_types;  // reg_mem_types
    std::uint64_t reg_nonblock_mem_types;
    std::uint64_t cached_types;  // cache_mem_types
    std::uint64_t detect_mem_types;
    std::uint64_t alloc_mem_types;
    std::uint64_t accessed_types;  // access_mem_types
    std::uint64_t dmabuf_mem_types;
    ucs_linear_func_t registration_cost;  // reg_cost
    ComponentName component_name;
    std::size_t key_size;  // rkey_packed_size
    ucs_cpu_set_t local_cpus;
  };

  struct Reach {  // The start of uct_iface_is_reachable_params_t
    std::uint64_t field_mask;
    const uct_device_addr_t* device;    // device_addr
    const uct_iface_addr_t* interface;  // iface_addr
    char* info_string;
    std::size_t info_string_length;
    unsigned scope;
  };

  struct InternalOperations {  // uct_iface_internal_ops_t
    QueryInterface iface_estimate_perf = uct_base_iface_estimate_perf;
    void (*iface_vfs_refresh)(uct_iface_h) = [](uct_iface_h /*interface*/) {};
    Refused ep_query;
    Refused ep_invalidate;
    Refused ep_connect_to_ep_v2;
    int (*reaches)(uct_iface_h, const Reach*);  // iface_is_reachable_v2
  };
};

}  // namespace roceway::uct::abi
