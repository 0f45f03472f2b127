#include "uct/component.h"

#include <cstdlib>
#include <cstring>

#include "base/log.h"
#include "uct/abi.h"
#include "uct/interface.h"
#include "uct/memory_domain.h"
#include "uct/remote_key.h"

namespace roceway::uct {
namespace {

// A list of one entry, for UCX to free.
template <typename Entry>
Entry* make_list(Entry** list, unsigned* count) noexcept {
  *list = static_cast<Entry*>(std::calloc(1, sizeof(Entry)));
  *count = *list != nullptr ? 1 : 0;
  return *list;
}

ucs_status_t list_domains(uct_component_h /*component*/, uct_md_resource_desc_t** list,
                          unsigned* count) noexcept {
  uct_md_resource_desc_t* const entry = make_list(list, count);
  if (entry == nullptr) return UCS_ERR_NO_MEMORY;
  std::strncpy(entry->md_name, kTransportName, sizeof entry->md_name - 1);
  return UCS_OK;
}

ucs_status_t list_devices(uct_md_h /*domain*/, abi::DeviceEntry** list, unsigned* count) noexcept {
  abi::DeviceEntry* const entry = make_list(list, count);
  if (entry == nullptr) return UCS_ERR_NO_MEMORY;
  std::strncpy(entry->name.data(), kDeviceName, entry->name.size() - 1);
  entry->type = UCT_DEVICE_TYPE_NET;
  entry->system_device = UCS_SYS_DEVICE_ID_UNKNOWN;
  return UCS_OK;
}

ucs_status_t open_domain(uct_component_h /*component*/, const char* /*name*/,
                         const uct_md_config_t* /*config*/, uct_md_h* domain) noexcept {
  try {
    *domain = (new MemoryDomain)->handle();
    return UCS_OK;
  } catch (const std::exception& error) {
    Log{LogLevel::kError}.error(error.what());
    return UCS_ERR_NO_DEVICE;
  }
}

ucs_status_t open_interface(uct_md_h handle, uct_worker_h worker,
                            const uct_iface_params_t* parameters,
                            const uct_iface_config_t* /*config*/, uct_iface_h* interface) noexcept {
  MemoryDomain& domain = MemoryDomain::from(handle);
  const MemoryDomain::Guard guard{domain};
  try {
    *interface = &(new Interface{domain, worker, *parameters})->handle;
    return UCS_OK;
  } catch (const std::exception& error) {
    domain.report({error.what()});
    return UCS_ERR_IO_ERROR;
  }
}

// Roceway's settings are its own, so its tables for UCX are empty.
struct Tables {
  Tables() noexcept {
    const ucs_config_global_list_entry_t config{kTransportName, "ROCEWAY_", &no_fields, 1, {}};
    std::strncpy(component.name.data(), kTransportName, component.name.size() - 1);
    component.list_domains = list_domains;
    component.open_domain = open_domain;
    component.open_manager = abi::kUnsupported;
    component.unpack_key = unpack_key;
    component.map_key = abi::kUnsupported;
    component.release_key = release_key;
    component.domain_config = config;
    component.publish_domain = [](uct_md_h /*domain*/) {};
    ucs_list_head_init(&component.transports);

    std::strncpy(transport.name.data(), kTransportName, transport.name.size() - 1);
    transport.list_devices = list_devices;
    transport.open_interface = open_interface;
    transport.config = config;
    ucs_list_add_tail(&component.transports, &transport.link);
  }

  ucs_config_field_t no_fields{};
  abi::Component component{};
  abi::TransportEntry transport{};
};

Tables& tables() noexcept {
  static Tables instance;
  return instance;
}

}  // namespace

uct_component_h component() noexcept {
  return reinterpret_cast<uct_component_h>(&tables().component);
}

void register_component() {
  abi::check_release();
  ucs_list_link_t& link = tables().component.link;
  if (link.next == nullptr) ucs_list_add_tail(&abi::uct_components_list, &link);
}

uct_md_h open_owned_domain(const endpoint::Environment& environment) {
  abi::check_release();
  return (new MemoryDomain{environment})->handle();
}

const Failure& last_failure(uct_md_h domain) noexcept {
  return MemoryDomain::from(domain).last_failure();
}

void add_wakeups(uct_md_h domain, Wakeups& wakeups) noexcept {
  MemoryDomain::from(domain).add_wakeups(wakeups);
}

}  // namespace roceway::uct
