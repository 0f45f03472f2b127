// UCX 1.21: one of the calls for GPUs has moved to the domain, and another has gone.
#pragma once

#include "uct/releases/1_20.h"

namespace roceway::uct::abi {

template <>
class Release<21> : public Release<20> {
 public:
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
    Refused mem_elem_pack;
  };

  struct InternalOperations {  // uct_iface_internal_ops_t
    QueryInterface iface_estimate_perf = uct_base_iface_estimate_perf;
    void (*iface_vfs_refresh)(uct_iface_h) = [](uct_iface_h /*interface*/) {};
    Refused ep_query;
    Refused ep_invalidate;
    Refused ep_connect_to_ep_v2;
    int (*reaches)(uct_iface_h, const Reach*);      // iface_is_reachable_v2
    int (*leads_to)(uct_ep_h, const Destination*);  // ep_is_connected
    Refused ep_get_device_ep;
  };
};

}  // namespace roceway::uct::abi
