// Fits the transport to the private layout of whichever release of UCX is loaded.
#pragma once

#include "uct/layout.h"

namespace roceway::uct::abi {

struct DomainFacts {
  std::uint64_t flags = 0;
  ucs_linear_func_t registration_cost{};
  std::size_t key_size = 0;
};

// What UCX calls through its private tables, in one shape for all releases.
struct Calls {
  ListDomains list_domains;
  OpenDomain open_domain;
  UnpackKey unpack_key;
  ReleaseKey release_key;
  CompareKeys compare_keys;
  ListDevices list_devices;
  OpenInterface open_interface;
  void (*close_domain)(uct_md_h);
  DomainFacts (*describe_domain)(uct_md_h);
  ucs_status_t (*register_memory)(uct_md_h, void* start, std::size_t, unsigned flags, uct_mem_h*);
  Deregister deregister_memory;
  void (*pack_key)(uct_mem_h, void* out);
  bool (*is_own_device)(uct_iface_h, const uct_device_addr_t*);
  bool (*leads_to)(uct_ep_h, const uct_iface_addr_t*);
};

// UCX's tables, which are never freed.
struct Tables {
  uct_component_h component;
  ucs_list_link_t* link;  // The component's link in UCX's list of components.
  const void* domain_operations;
  const void* internal_operations;
  unsigned release;  // The minor number of the UCX release.
};

// Called once in a process. Throws Error if the UCX that is loaded is not supported.
[[nodiscard]] Tables make_tables(const char* name, const Calls& calls);

// Polls a worker as uct_worker_progress() does. make_tables() must have been called.
unsigned progress(uct_worker_h worker) noexcept;

// Fills in all of `interface` but its table of operations.
void initialise(Interface& interface, const Tables& tables, uct_md_h domain, uct_worker_h worker,
                const uct_iface_params_t& parameters) noexcept;

}  // namespace roceway::uct::abi
