#include "uct/abi.h"

#include <dlfcn.h>
#include <ucp/api/ucp.h>

#include <cstring>
#include <limits>
#include <optional>
#include <string>

#include "base/error.h"
#include "base/log.h"
#include "roceway_config.h"
#include "uct/layout_check.h"
#include ROCEWAY_UCX_NEWEST

namespace roceway::uct::abi {
namespace {

// Bits of the masks that say which fields of a structure are set.
constexpr std::uint64_t kHasFlags = UCS_BIT(0);
constexpr std::uint64_t kHasDevice = UCS_BIT(0);
constexpr std::uint64_t kHasInterface = UCS_BIT(1);
constexpr std::uint64_t kHasScope = UCS_BIT(4);
constexpr unsigned kScopeOfDevice = 0;

Calls calls;
std::size_t poller_size = 0;

// Where a call's parameters differ between releases, the type of its entry chooses the overload.

ucs_status_t unpack_key(uct_component_h component, const void* packed, uct_rkey_t* key,
                        void** handle) noexcept {
  return calls.unpack_key(component, packed, key, handle);
}
ucs_status_t unpack_key(uct_component_h component, const void* packed, const void* /*options*/,
                        uct_rkey_t* key, void** handle) noexcept {
  return calls.unpack_key(component, packed, key, handle);
}

ucs_status_t register_memory(uct_md_h domain, void* start, std::size_t size, unsigned flags,
                             uct_mem_h* registration) noexcept {
  return calls.register_memory(domain, start, size, flags, registration);
}
template <typename Options>
ucs_status_t register_memory(uct_md_h domain, void* start, std::size_t size, const Options* options,
                             uct_mem_h* registration) noexcept {
  const unsigned flags = (options->field_mask & kHasFlags) != 0 ? options->flags : 0;
  return calls.register_memory(domain, start, size, flags, registration);
}

ucs_status_t pack_key(uct_md_h /*domain*/, uct_mem_h registration, const void* /*options*/,
                      void* out) noexcept {
  calls.pack_key(registration, out);
  return UCS_OK;
}
ucs_status_t pack_key(uct_md_h domain, uct_mem_h registration, void* /*start*/,
                      std::size_t /*size*/, const void* options, void* out) noexcept {
  return pack_key(domain, registration, options, out);
}

template <typename Attributes>
ucs_status_t query_domain(uct_md_h domain, void* out) noexcept {
  const DomainFacts facts = calls.describe_domain(domain);
  Attributes attributes{};
  // A build of UCX with assertions wants to be told that all fields are set.
  if constexpr (requires { attributes.field_mask; }) attributes.field_mask = ~std::uint64_t{0};
  attributes.flags = facts.flags;
  attributes.registration_cost = facts.registration_cost;
  attributes.key_size = facts.key_size;
  attributes.max_registration = std::numeric_limits<std::size_t>::max();
  attributes.registered_types = attributes.accessed_types = UCS_BIT(UCS_MEMORY_TYPE_HOST);
  std::memset(&attributes.local_cpus, 0xff, sizeof attributes.local_cpus);
  if constexpr (requires { attributes.cached_types; }) {
    attributes.cached_types = attributes.registered_types;
  }
  if constexpr (requires { attributes.alignment; }) attributes.alignment = 1;
  std::memcpy(out, &attributes, sizeof attributes);
  return UCS_OK;
}

// Over the network the answer is always yes, as for uct_iface_is_reachable().
template <typename Reach>
int reaches(uct_iface_h interface, const Reach* asked) noexcept {
  if ((asked->field_mask & kHasScope) == 0 || asked->scope != kScopeOfDevice) return 1;
  return (asked->field_mask & kHasDevice) != 0 && calls.is_own_device(interface, asked->device);
}

template <typename Destination>
int leads_to(uct_ep_h endpoint, const Destination* asked) noexcept {
  return (asked->field_mask & kHasInterface) != 0 && calls.leads_to(endpoint, asked->interface);
}

// Roceway's settings are its own, so its tables of them for UCX are empty.
template <typename Config>
void fill_in_config(Config& config, const char* name) noexcept {
  static ucs_config_field_t no_fields{};
  config.name = name;
  config.prefix = "ROCEWAY_";
  config.table = &no_fields;
  config.size = 1;
}

std::string describe_library(unsigned major, unsigned minor) {
  Dl_info library{};
  const bool found = dladdr(reinterpret_cast<void*>(ucp_get_version), &library) != 0;
  return host_name() + " has UCX " + std::to_string(major) + '.' + std::to_string(minor) +
         (found ? std::string{" ("} + library.dli_fname + ')' : "");
}

// Throws Error.
template <typename Ucx>
Tables tables_for(unsigned minor, const char* name) {
  if (const char* const structure = find_unexpected_layout(offsets_of<Ucx>())) {
    throw Error{describe_library(1, minor) + ", whose " + structure +
                " is not laid out as in that release; likely it is a vendor's snapshot, so put " +
                "a release of UCX first in LD_LIBRARY_PATH"};
  }
  poller_size = sizeof(typename Ucx::Poller);

  static typename Ucx::TransportEntry transport{};
  std::strncpy(transport.name.data(), name, transport.name.size() - 1);
  transport.list_devices = calls.list_devices;
  transport.open_interface = calls.open_interface;
  fill_in_config(transport.config, name);

  static typename Ucx::Component component{};
  std::strncpy(component.name.data(), name, component.name.size() - 1);
  component.list_domains = calls.list_domains;
  component.open_domain = calls.open_domain;
  component.unpack_key = unpack_key;
  component.release_key = calls.release_key;
  if constexpr (requires { component.compare_keys; }) component.compare_keys = calls.compare_keys;
  component.publish_domain = [](uct_md_h /*domain*/) {};
  fill_in_config(component.domain_config, name);
  ucs_list_head_init(&component.transports);
  ucs_list_add_tail(&component.transports, &transport.link);

  static typename Ucx::DomainOperations domain{};
  domain.close = calls.close_domain;
  domain.query = query_domain<typename Ucx::DomainAttributes>;
  domain.register_memory = register_memory;
  domain.deregister_memory = calls.deregister_memory;
  domain.pack_key = pack_key;

  static typename Ucx::InternalOperations internal{};
  if constexpr (requires { internal.reaches; }) internal.reaches = reaches;
  if constexpr (requires { internal.leads_to; }) internal.leads_to = leads_to;

  return {reinterpret_cast<uct_component_h>(&component), &component.link, &domain, &internal,
          minor};
}

template <unsigned First, unsigned... Rest>
std::optional<Tables> tables_among(unsigned minor, const char* name) {
  if (minor == First) return tables_for<Release<First>>(minor, name);
  if constexpr (sizeof...(Rest) != 0) return tables_among<Rest...>(minor, name);
  return std::nullopt;
}

}  // namespace

Tables make_tables(const char* name, const Calls& own_calls) {
  calls = own_calls;
  unsigned major = 0;
  unsigned minor = 0;
  unsigned patch = 0;
  ucp_get_version(&major, &minor, &patch);
  if (major == 1) {
    if (const auto tables = tables_among<ROCEWAY_UCX_MINORS>(minor, name)) return *tables;
  }
  throw Error{describe_library(major, minor) +
              ", which this Roceway does not support; load one of " ROCEWAY_UCX_RELEASES};
}

// A worker starts with its pollers, of which the last has no function. All releases agree on how a
// poller starts.
unsigned progress(uct_worker_h worker) noexcept {
  unsigned events = 0;
  for (auto* next = reinterpret_cast<const std::byte*>(worker);; next += poller_size) {
    const auto& poller = *reinterpret_cast<const Release<13>::Poller*>(next);
    if (poller.function == nullptr) return events;
    events += poller.function(poller.argument);
  }
}

void initialise(Interface& interface, const Tables& tables, uct_md_h domain, uct_worker_h worker,
                const uct_iface_params_t& parameters) noexcept {
  interface.internal_operations = tables.internal_operations;
  interface.domain = domain;
  interface.worker = worker;
  if ((parameters.field_mask & UCT_IFACE_PARAM_FIELD_ERR_HANDLER) != 0) {
    interface.error_handler = parameters.err_handler;
  }
  if ((parameters.field_mask & UCT_IFACE_PARAM_FIELD_ERR_HANDLER_ARG) != 0) {
    interface.error_argument = parameters.err_handler_arg;
  }
  interface.progress_id = UCS_CALLBACKQ_ID_NULL;
  interface.allocators = {UCT_ALLOC_METHOD_MMAP, UCT_ALLOC_METHOD_HEAP};
  interface.allocator_count = 2;
  interface.failure_level = UCS_LOG_LEVEL_DIAG;
  interface.max_endpoints = std::numeric_limits<std::size_t>::max();
}

}  // namespace roceway::uct::abi
