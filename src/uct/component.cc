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

const abi::Tables& tables();

ucs_status_t open_domain(uct_component_h /*component*/, const char* /*name*/,
                         const uct_md_config_t* /*config*/, uct_md_h* domain) noexcept {
  try {
    *domain = (new MemoryDomain{tables()})->handle();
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

abi::Calls make_calls() noexcept {
  abi::Calls calls{};
  calls.list_domains = list_domains;
  calls.open_domain = open_domain;
  calls.unpack_key = unpack_key;
  calls.release_key = release_key;
  calls.compare_keys = compare_keys;
  calls.list_devices = list_devices;
  calls.open_interface = open_interface;
  MemoryDomain::fill_in(calls);
  Interface::fill_in(calls);
  return calls;
}

// Throws Error.
const abi::Tables& tables() {
  static const abi::Tables instance = abi::make_tables(kTransportName, make_calls());
  return instance;
}

}  // namespace

uct_component_h component() { return tables().component; }

void register_component() {
  ucs_list_link_t* const link = tables().link;
  if (link->next == nullptr) ucs_list_add_tail(&uct_components_list, link);
}

uct_md_h open_owned_domain(const endpoint::Environment& environment) {
  return (new MemoryDomain{tables(), environment})->handle();
}

unsigned progress(uct_worker_h worker) noexcept { return abi::progress(worker); }

std::size_t unsent_messages(uct_ep_h endpoint) noexcept {
  return static_cast<Endpoint*>(endpoint)->connection().unsent_messages();
}

bool sends_in_place(uct_ep_h endpoint) noexcept {
  return static_cast<Endpoint*>(endpoint)->connection().sends_in_place();
}

void set_scattered_handler(uct_iface_h interface, std::uint8_t id,
                           ScatteredHandler handler) noexcept {
  Interface::from(interface).set_scattered_handler(id, handler);
}

void on_goodbye(uct_ep_h endpoint) noexcept {
  static_cast<Endpoint*>(endpoint)->connection().on_goodbye();
}

const Failure& last_failure(uct_md_h domain) noexcept {
  return MemoryDomain::from(domain).last_failure();
}

void add_wakeups(uct_md_h domain, Wakeups& wakeups) noexcept {
  MemoryDomain::from(domain).add_wakeups(wakeups);
}

}  // namespace roceway::uct
