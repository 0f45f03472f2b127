#include "uct/layout_check.h"

#include <dlfcn.h>
#include <ucs/async/async_fwd.h>

#include <array>
#include <cstring>
#include <utility>

#include "base/owned.h"

namespace roceway::uct::abi {
namespace {

// Every build of UCX has this component and transport, so they serve as known examples.
constexpr const char* kSelfName = "self";

template <typename T>
T& field_at(void* structure, std::size_t offset) noexcept {
  return *reinterpret_cast<T*>(static_cast<std::byte*>(structure) + offset);
}

// The structure named "self" on one of UCX's lists, if its link is where `link_offset` says.
void* find_self(ucs_list_link_t& list, std::size_t link_offset) noexcept {
  for (ucs_list_link_t* link = list.next; link != &list; link = link->next) {
    char* const start = reinterpret_cast<char*>(link) - link_offset;
    Dl_info library{};
    if (dladdr(start, &library) != 0 && std::strcmp(start, kSelfName) == 0) return start;
  }
  return nullptr;
}

// A table of operations that only notes which entry UCX calls.
class ProbeTable {
 public:
  [[nodiscard]] void* table() noexcept { return entries_.data(); }
  template <typename Call>
  [[nodiscard]] bool is_called_at(std::size_t offset, const Call& call) noexcept {
    called = kEntries;
    call();
    return called * sizeof(Entry) == offset;
  }

 private:
  using Entry = ucs_status_t (*)();
  static constexpr std::size_t kEntries = 64;

  template <std::size_t... Indexes>
  static std::array<Entry, kEntries> make(std::index_sequence<Indexes...> /*all*/) noexcept {
    return {[] {
      called = Indexes;
      return UCS_ERR_UNSUPPORTED;
    }...};
  }

  static inline std::size_t called = kEntries;
  std::array<Entry, kEntries> entries_ = make(std::make_index_sequence<kEntries>{});
};

bool component_calls_fit(const FieldOffsets& offsets) noexcept {
  ProbeTable probe;
  auto* const component = static_cast<uct_component_h>(probe.table());
  uct_rkey_bundle_t key{};
  return probe.is_called_at(offsets.unpack_key, [&] { uct_rkey_unpack(component, &key, &key); }) &&
         probe.is_called_at(offsets.release_key, [&] { uct_rkey_release(component, &key); });
}

bool domain_calls_fit(const FieldOffsets& offsets, uct_component_h component) noexcept {
  ProbeTable probe;
  Domain domain{probe.table(), component};
  auto* const handle = reinterpret_cast<uct_md_h>(&domain);
  uct_md_attr_t attributes{};
  uct_mem_h memory = &domain;
  constexpr unsigned kFlags = UCT_MD_MEM_ACCESS_ALL | UCT_MD_MEM_FLAG_HIDE_ERRORS;
  return probe.is_called_at(offsets.query_domain, [&] { uct_md_query(handle, &attributes); }) &&
         probe.is_called_at(offsets.deregister_memory, [&] { uct_md_mem_dereg(handle, memory); }) &&
         probe.is_called_at(offsets.pack_key,
                            [&] { uct_md_mkey_pack(handle, memory, &attributes); }) &&
         probe.is_called_at(offsets.register_memory, [&] {
           uct_md_mem_reg(handle, &domain, sizeof domain, kFlags, &memory);
         });
}

bool domain_attributes_fit(const FieldOffsets& offsets, uct_component_h component) noexcept {
  constexpr std::uint64_t kFlags = UCT_MD_FLAG_REG | UCT_MD_FLAG_NEED_RKEY;
  constexpr std::size_t kKeySize = 123;
  struct Marked : Domain {
    const FieldOffsets& offsets;
  };
  ProbeTable probe;
  field_at<QueryDomain>(probe.table(), offsets.query_domain) = [](uct_md_h handle, void* out) {
    const FieldOffsets& own = reinterpret_cast<Marked*>(handle)->offsets;
    field_at<std::uint64_t>(out, own.domain_flags) = kFlags;
    field_at<std::size_t>(out, own.key_size) = kKeySize;
    return UCS_OK;
  };
  Marked domain{{probe.table(), component}, offsets};
  // A later release may have a longer uct_md_attr_t than our headers.
  std::array<uct_md_attr_t, 2> attributes{};
  // A build for debugging puts the component's name before each key.
  return uct_md_query(reinterpret_cast<uct_md_h>(&domain), attributes.data()) == UCS_OK &&
         attributes[0].cap.flags == kFlags &&
         (attributes[0].rkey_packed_size == kKeySize ||
          attributes[0].rkey_packed_size == kKeySize + UCT_COMPONENT_NAME_MAX);
}

bool internal_calls_fit(const FieldOffsets& offsets) noexcept {
  ProbeTable probe;
  Interface interface {};
  interface.internal_operations = probe.table();
  uct_ep_t endpoint{&interface.handle};
  const auto fits = [&](std::optional<std::size_t> offset, const char* name, void* object) {
    // These calls are not in the headers that are installed, nor in every release.
    const auto call = reinterpret_cast<int (*)(void*, const void*)>(dlsym(RTLD_DEFAULT, name));
    // The first word is the mask, which says that both addresses are set.
    const std::array<std::uint64_t, 16> parameters{3};
    return !offset || call == nullptr ||
           probe.is_called_at(*offset, [&] { call(object, parameters.data()); });
  };
  return fits(offsets.reaches, "uct_iface_is_reachable_v2", &interface) &&
         fits(offsets.leads_to, "uct_ep_is_connected", &endpoint);
}

// Interfaces of UCX's transport "self", opened through the public API.
class SelfTransport {
 public:
  explicit SelfTransport(uct_component_h component) noexcept {
    uct_md_config_t* config = nullptr;
    if (uct_md_config_read(component, nullptr, nullptr, &config) != UCS_OK) return;
    const Owned<uct_md_config_t*, uct_config_release> config_owner{config};
    uct_md_h domain = nullptr;
    ucs_async_context_t* async = nullptr;
    uct_worker_h worker = nullptr;
    if (uct_md_open(component, kSelfName, config, &domain) != UCS_OK) return;
    domain_.reset(domain);
    if (ucs_async_context_create(UCS_ASYNC_MODE_POLL, &async) != UCS_OK) return;
    async_.reset(async);
    if (uct_worker_create(async, UCS_THREAD_MODE_SINGLE, &worker) != UCS_OK) return;
    worker_.reset(worker);
    for (auto& interface : interfaces_) interface.reset(open_interface());
  }

  [[nodiscard]] bool is_open() const noexcept { return interfaces_[0] && interfaces_[1]; }

  [[nodiscard]] bool interface_fits() noexcept {
    constexpr std::uint8_t kLast = UCT_AM_ID_MAX - 1;
    const auto& interface = *reinterpret_cast<const Interface*>(interfaces_[0].get());
    return uct_iface_set_am_handler(interfaces_[0].get(), kLast, Returning<UCS_OK>{}, this, 0) ==
               UCS_OK &&
           interface.domain == domain_.get() && interface.worker == worker_.get() &&
           interface.handlers[kLast].argument == this && interface.error_argument == this &&
           interface.progress_id == UCS_CALLBACKQ_ID_NULL;
  }

  // A poller starts with its function and its argument, and a worker with its pollers.
  [[nodiscard]] bool pollers_fit(const FieldOffsets& offsets) noexcept {
    for (auto& one : interfaces_) uct_base_iface_progress_enable(one.get(), UCT_PROGRESS_RECV);
    const bool fit = field_at<void*>(worker_.get(), sizeof(void*)) == interfaces_[0].get() &&
                     field_at<void*>(worker_.get(), offsets.second_poller + sizeof(void*)) ==
                         interfaces_[1].get();
    for (auto& one : interfaces_) uct_base_iface_progress_disable(one.get(), UCT_PROGRESS_RECV);
    return fit;
  }

 private:
  uct_iface_h open_interface() noexcept {
    uct_iface_config_t* config = nullptr;
    if (uct_md_iface_config_read(domain_.get(), kSelfName, nullptr, nullptr, &config) != UCS_OK) {
      return nullptr;
    }
    const Owned<uct_iface_config_t*, uct_config_release> config_owner{config};
    uct_iface_params_t parameters{};
    parameters.field_mask = UCT_IFACE_PARAM_FIELD_OPEN_MODE | UCT_IFACE_PARAM_FIELD_DEVICE |
                            UCT_IFACE_PARAM_FIELD_ERR_HANDLER_ARG;
    parameters.open_mode = UCT_IFACE_OPEN_MODE_DEVICE;
    parameters.mode.device = {kSelfName, "memory"};
    parameters.err_handler_arg = this;
    uct_iface_h interface = nullptr;
    const ucs_status_t status =
        uct_iface_open(domain_.get(), worker_.get(), &parameters, config, &interface);
    return status == UCS_OK ? interface : nullptr;
  }

  Owned<uct_md_h, uct_md_close> domain_;
  Owned<ucs_async_context_t*, ucs_async_context_destroy> async_;
  Owned<uct_worker_h, uct_worker_destroy> worker_;
  std::array<Owned<uct_iface_h, uct_iface_close>, 2> interfaces_;
};

}  // namespace

const char* find_unexpected_layout(const FieldOffsets& offsets) noexcept {
  auto* const component =
      static_cast<uct_component_h>(find_self(uct_components_list, offsets.component_link));
  if (component == nullptr || !component_calls_fit(offsets)) return "uct_component_t";
  // The list of transports lies right before the link, and that of "self" has one entry.
  auto& transports = field_at<ucs_list_link_t>(component, offsets.transports);
  if (transports.next != transports.prev || transports.next == nullptr ||
      find_self(transports, offsets.transport_link) == nullptr) {
    return "uct_tl_t";
  }
  if (!domain_calls_fit(offsets, component)) return "uct_md_ops_t";
  if (!domain_attributes_fit(offsets, component)) return "uct_md_attr_t";
  // If UCX's own settings keep "self" from opening, the other structures cannot be checked.
  SelfTransport self{component};
  if (!self.is_open()) return nullptr;
  if (!self.interface_fits()) return "uct_base_iface_t";
  if (!self.pollers_fit(offsets)) return "ucs_callbackq_elem_t";
  return internal_calls_fit(offsets) ? nullptr : "uct_iface_internal_ops_t";
}

}  // namespace roceway::uct::abi
