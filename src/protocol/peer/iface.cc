#include "protocol/peer/iface.h"

#include <cstring>
#include <span>
#include <vector>

#include "protocol/records.h"

namespace roceway::protocol {
namespace {

template <typename Config>
using OwnedConfig = Owned<Config*, uct_config_release>;

uct_component_h find_component(const char* name) {
  uct_component_h* list = nullptr;
  unsigned count = 0;
  if (uct_query_components(&list, &count) != UCS_OK) return nullptr;
  const Owned<uct_component_h*, uct_release_component_list> owner{list};
  for (uct_component_h component : std::span{list, count}) {
    uct_component_attr_t attributes{};
    attributes.field_mask = UCT_COMPONENT_ATTR_FIELD_NAME;
    if (uct_component_query(component, &attributes) != UCS_OK) continue;
    if (std::strcmp(attributes.name, name) != 0) continue;
    // Counting its resources is how cma finds out that a container forbids it.
    attributes.field_mask = UCT_COMPONENT_ATTR_FIELD_MD_RESOURCE_COUNT;
    const bool usable =
        uct_component_query(component, &attributes) == UCS_OK && attributes.md_resource_count != 0;
    return usable ? component : nullptr;
  }
  return nullptr;
}

std::string first_device(uct_md_h domain) {
  uct_tl_resource_desc_t* list = nullptr;
  unsigned count = 0;
  if (uct_md_query_tl_resources(domain, &list, &count) != UCS_OK) return {};
  const Owned<uct_tl_resource_desc_t*, uct_release_tl_resource_list> owner{list};
  return count != 0 ? list->dev_name : "";
}

}  // namespace

std::unique_ptr<Iface> Iface::open_stock(uct_worker_h worker, const char* transport,
                                         const IfaceHandlers& handlers) {
  uct_component_h component = find_component(transport);
  uct_md_config_t* config = nullptr;
  if (component == nullptr || uct_md_config_read(component, nullptr, nullptr, &config) != UCS_OK) {
    return nullptr;
  }
  const OwnedConfig<uct_md_config_t> config_owner{config};
  uct_md_h domain = nullptr;
  if (uct_md_open(component, transport, config, &domain) != UCS_OK) return nullptr;
  auto iface = std::make_unique<Iface>(component, OwnedDomain{domain});
  return iface->open(worker, transport, handlers) ? std::move(iface) : nullptr;
}

bool Iface::open(uct_worker_h worker, const char* transport, const IfaceHandlers& handlers) {
  const std::string device = first_device(domain());
  uct_iface_config_t* config = nullptr;
  if (device.empty() ||
      uct_md_iface_config_read(domain(), transport, nullptr, nullptr, &config) != UCS_OK) {
    return false;
  }
  const OwnedConfig<uct_iface_config_t> config_owner{config};
  // An interface that only reads takes each chunk in one system call.
  if (handlers.on_message == nullptr) uct_config_modify(config, "SEG_SIZE", "1m");

  uct_iface_params_t parameters{};
  parameters.field_mask = UCT_IFACE_PARAM_FIELD_OPEN_MODE | UCT_IFACE_PARAM_FIELD_DEVICE |
                          UCT_IFACE_PARAM_FIELD_ERR_HANDLER | UCT_IFACE_PARAM_FIELD_ERR_HANDLER_ARG;
  parameters.open_mode = UCT_IFACE_OPEN_MODE_DEVICE;
  parameters.mode.device = {transport, device.c_str()};
  parameters.err_handler = handlers.on_error;
  parameters.err_handler_arg = handlers.argument;
  uct_iface_h opened = nullptr;
  if (uct_iface_open(domain(), worker, &parameters, config, &opened) != UCS_OK) return false;
  interface_.reset(opened);
  if (uct_iface_query(opened, &attributes_) != UCS_OK) return false;
  if (handlers.on_message != nullptr &&
      uct_iface_set_am_handler(opened, record::kMessageId, handlers.on_message, handlers.argument,
                               0) != UCS_OK) {
    return false;
  }
  uct_iface_progress_enable(opened, UCT_PROGRESS_SEND | UCT_PROGRESS_RECV);

  address_ = {transport, std::vector<std::byte>(attributes_.device_addr_len),
              std::vector<std::byte>(attributes_.iface_addr_len)};
  return uct_iface_get_device_address(
             opened, reinterpret_cast<uct_device_addr_t*>(address_.device.data())) == UCS_OK &&
         uct_iface_get_address(
             opened, reinterpret_cast<uct_iface_addr_t*>(address_.interface.data())) == UCS_OK;
}

bool Iface::reaches(const IfaceAddress& peer) const noexcept {
  // Sizes differ between namespaces, and UCX would read past the shorter address.
  return peer.transport == address_.transport && peer.device.size() == address_.device.size() &&
         peer.interface.size() == address_.interface.size() &&
         uct_iface_is_reachable(
             interface(), reinterpret_cast<const uct_device_addr_t*>(peer.device.data()),
             reinterpret_cast<const uct_iface_addr_t*>(peer.interface.data())) != 0;
}

OwnedEndpoint Iface::connect(const IfaceAddress& peer) const noexcept {
  uct_ep_params_t parameters{};
  parameters.field_mask =
      UCT_EP_PARAM_FIELD_IFACE | UCT_EP_PARAM_FIELD_DEV_ADDR | UCT_EP_PARAM_FIELD_IFACE_ADDR;
  parameters.iface = interface();
  parameters.dev_addr = reinterpret_cast<const uct_device_addr_t*>(peer.device.data());
  parameters.iface_addr = reinterpret_cast<const uct_iface_addr_t*>(peer.interface.data());
  uct_ep_h endpoint = nullptr;
  return OwnedEndpoint{uct_ep_create(&parameters, &endpoint) == UCS_OK ? endpoint : nullptr};
}

}  // namespace roceway::protocol
