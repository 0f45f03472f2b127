// Compares our description of UCX's private structures with the library that is loaded, which may
// be a vendor's snapshot under the number of a release.
#pragma once

#include <cstddef>
#include <optional>

#include "uct/layout.h"

namespace roceway::uct::abi {

// Offsets in bytes, of the fields that show whether those before them have moved.
struct FieldOffsets {
  std::size_t component_link;
  std::size_t transports;
  std::size_t unpack_key;
  std::size_t release_key;
  std::size_t transport_link;
  std::size_t query_domain;
  std::size_t register_memory;
  std::size_t deregister_memory;
  std::size_t pack_key;
  std::size_t domain_flags;
  std::size_t key_size;
  std::size_t second_poller;
  std::optional<std::size_t> reaches{};
  std::optional<std::size_t> leads_to{};
};

template <typename Ucx>
FieldOffsets offsets_of() noexcept {
  using Component = typename Ucx::Component;
  using Operations = typename Ucx::DomainOperations;
  using Internal = typename Ucx::InternalOperations;
  FieldOffsets offsets{.component_link = offsetof(Component, link),
                       .transports = offsetof(Component, transports),
                       .unpack_key = offsetof(Component, unpack_key),
                       .release_key = offsetof(Component, release_key),
                       .transport_link = offsetof(typename Ucx::TransportEntry, link),
                       .query_domain = offsetof(Operations, query),
                       .register_memory = offsetof(Operations, register_memory),
                       .deregister_memory = offsetof(Operations, deregister_memory),
                       .pack_key = offsetof(Operations, pack_key),
                       .domain_flags = offsetof(typename Ucx::DomainAttributes, flags),
                       .key_size = offsetof(typename Ucx::DomainAttributes, key_size),
                       .second_poller = sizeof(typename Ucx::Poller)};
  if constexpr (requires { &Internal::reaches; }) offsets.reaches = offsetof(Internal, reaches);
  if constexpr (requires { &Internal::leads_to; }) offsets.leads_to = offsetof(Internal, leads_to);
  return offsets;
}

// UCX's name for a structure that is not as described, or null. The check follows no pointer and
// calls through no entry whose place has not been confirmed.
[[nodiscard]] const char* find_unexpected_layout(const FieldOffsets& offsets) noexcept;

}  // namespace roceway::uct::abi
