// UCX 1.22: an interface has a second query again, and a put from a list of buffers.
#pragma once

#include "uct/releases/1_21.h"

namespace roceway::uct::abi {

template <>
class Release<22> : public Release<21> {
 public:
  struct InternalOperations {  // uct_iface_internal_ops_t
    QueryInterface iface_query_v2 = uct_iface_base_query_v2;
    QueryInterface iface_estimate_perf = uct_base_iface_estimate_perf;
    void (*iface_vfs_refresh)(uct_iface_h) = [](uct_iface_h /*interface*/) {};
    Refused ep_query;
    Refused ep_invalidate;
    Refused ep_connect_to_ep_v2;
    int (*reaches)(uct_iface_h, const Reach*);      // iface_is_reachable_v2
    int (*leads_to)(uct_ep_h, const Destination*);  // ep_is_connected
    Refused ep_get_device_ep;
    Refused ep_put_sgl_zcopy;
  };
};

}  // namespace roceway::uct::abi
