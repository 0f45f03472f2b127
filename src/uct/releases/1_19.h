// UCX 1.19: unpacking a key takes options.
#pragma once

#include "uct/releases/1_18.h"

namespace roceway::uct::abi {

template <>
class Release<19> : public Release<18> {
 public:
  using UnpackKey = ucs_status_t (*)(uct_component_h, const void*, const void*, uct_rkey_t*,
                                     void**);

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
};

}  // namespace roceway::uct::abi
