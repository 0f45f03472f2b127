// UCX 1.13, the oldest that is supported.
#pragma once

#include "uct/layout.h"

namespace roceway::uct::abi {

template <>
class Release<13> {
 public:
  using RegisterMemory = ucs_status_t (*)(uct_md_h, void*, std::size_t, unsigned, uct_mem_h*);
  using PackKey = ucs_status_t (*)(uct_md_h, uct_mem_h, const void*, void*);

  struct Poller {             // ucs_callbackq_elem_t
    ucs_callback_t function;  // cb
    void* argument;           // arg
    unsigned flags;
    int id;
  };

  struct Config {  // ucs_config_global_list_entry_t
    const char* name;
    const char* prefix;
    ucs_config_field_t* table;
    std::size_t size;
    ucs_list_link_t link;  // list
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

  struct DomainOperations {  // uct_md_ops_t
    void (*close)(uct_md_h);
    QueryDomain query;
    Refused mem_alloc;
    Refused mem_free;
    Refused mem_advise;
    RegisterMemory register_memory;  // mem_reg
    Deregister deregister_memory;    // mem_dereg
    Refused mem_query;
    PackKey pack_key;  // mkey_pack
    int (*is_sockaddr_accessible)() = Returning<0>{};
    Refused detect_memory_type;
  };

  struct DomainAttributes {               // uct_md_attr_t
    std::uint64_t max_alloc;              // cap.max_alloc
    std::size_t max_registration;         // cap.max_reg
    std::uint64_t flags;                  // cap.flags
    std::uint64_t registered_types;       // cap.reg_mem_types
    std::uint64_t detect_mem_types;       // cap.detect_mem_types
    std::uint64_t alloc_mem_types;        // cap.alloc_mem_types
    std::uint64_t accessed_types;         // cap.access_mem_types
    ucs_linear_func_t registration_cost;  // reg_cost
    ComponentName component_name;
    std::size_t key_size;  // rkey_packed_size
    ucs_cpu_set_t local_cpus;
  };

  struct InternalOperations {  // uct_iface_internal_ops_t
    QueryInterface iface_estimate_perf = uct_base_iface_estimate_perf;
    void (*iface_vfs_refresh)(uct_iface_h) = [](uct_iface_h /*interface*/) {};
    Refused ep_query;
    Refused ep_invalidate;
  };
};

}  // namespace roceway::uct::abi
