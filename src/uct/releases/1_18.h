// UCX 1.18: a domain has one more attribute.
#pragma once

#include "uct/releases/1_17.h"

namespace roceway::uct::abi {

template <>
class Release<18> : public Release<17> {
 public:
  struct DomainAttributes {  // The start of uct_md_attr_v2_t
    std::uint64_t field_mask;
    std::uint64_t max_alloc;
    std::size_t max_registration;  // max_reg
    std::uint64_t flags;
    std::uint64_t registered_types;  // reg_mem_types
    std::uint64_t reg_nonblock_mem_types;
    std::uint64_t cached_types;  // cache_mem_types
    std::uint64_t gva_mem_types;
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
};

}  // namespace roceway::uct::abi
