// UCX 1.14: a domain has new attributes, and registration takes its flags in a structure.
#pragma once

#include "uct/releases/1_13.h"

namespace roceway::uct::abi {

template <>
class Release<14> : public Release<13> {
 public:
  struct RegistrationOptions {  // The start of uct_md_mem_reg_params_t
    std::uint64_t field_mask;
    std::uint64_t flags;
  };
  using RegisterMemory = ucs_status_t (*)(uct_md_h, void*, std::size_t, const RegistrationOptions*,
                                          uct_mem_h*);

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
    int (*is_sockaddr_accessible)() = Returning<0>{};
    Refused detect_memory_type;
  };

  struct DomainAttributes {  // The start of uct_md_attr_v2_t
    std::uint64_t field_mask;
    std::uint64_t max_alloc;
    std::size_t max_registration;  // max_reg
    std::uint64_t flags;
    std::uint64_t registered_types;  // reg_mem_types
    std::uint64_t cached_types;      // cache_mem_types
    std::uint64_t detect_mem_types;
    std::uint64_t alloc_mem_types;
    std::uint64_t accessed_types;  // access_mem_types
    std::uint64_t dmabuf_mem_types;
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
    Refused ep_connect_to_ep_v2;
  };
};

}  // namespace roceway::uct::abi
