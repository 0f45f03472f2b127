// UCX 1.16: keys are compared and packed for a range, an endpoint is asked where it leads, and the
// entries of a worker's queue are shorter.
#pragma once

#include "uct/releases/1_15.h"

namespace roceway::uct::abi {

template <>
class Release<16> : public Release<15> {
 public:
  using PackKey = ucs_status_t (*)(uct_md_h, uct_mem_h, void*, std::size_t, const void*, void*);

  struct Poller {             // ucs_callbackq_elem_t
    ucs_callback_t function;  // cb
    void* argument;           // arg
  };

  struct Component {  // uct_component_t
    ComponentName name;
    ListDomains list_domains;  // query_md_resources
    OpenDomain open_domain;    // md_open
    Refused cm_open;
    UnpackKey unpack_key;  // rkey_unpack
    Refused rkey_ptr;
    ReleaseKey release_key;    // rkey_release
    CompareKeys compare_keys;  // rkey_compare
    Config domain_config;      // md_config
    Config cm_config;
    ucs_list_link_t transports;  // tl_list
    ucs_list_link_t link;        // list
    std::uint64_t flags;
    void (*publish_domain)(uct_md_h);  // md_vfs_init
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
    Refused mem_attach;
    Refused detect_memory_type;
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
    std::size_t exported_mkey_packed_size;
    std::array<char, 256> global_id;
    std::size_t alignment;  // reg_alignment
  };

  struct Destination {  // The start of uct_ep_is_connected_params_t
    std::uint64_t field_mask;
    const uct_device_addr_t* device;    // device_addr
    const uct_iface_addr_t* interface;  // iface_addr
  };

  struct InternalOperations {  // uct_iface_internal_ops_t
    QueryInterface iface_estimate_perf = uct_base_iface_estimate_perf;
    void (*iface_vfs_refresh)(uct_iface_h) = [](uct_iface_h /*interface*/) {};
    Refused ep_query;
    Refused ep_invalidate;
    Refused ep_connect_to_ep_v2;
    int (*reaches)(uct_iface_h, const Reach*);      // iface_is_reachable_v2
    int (*leads_to)(uct_ep_h, const Destination*);  // ep_is_connected
  };
};

}  // namespace roceway::uct::abi
