#include "protocol/rendezvous/registrar.h"

#include <algorithm>
#include <utility>

#include "endpoint/memory/memory.h"
#include "uct/component.h"

namespace roceway::protocol {

bool Registrar::register_payload(Request& request, std::size_t size,
                                 unsigned access) const noexcept {
  if (request.payload.packer != nullptr) [[unlikely]] {
    const MutableBytes memory{request.payload.data, size};
    const auto exported =
        host_.nics().empty() ? std::nullopt : request.payload.packer->export_memory(memory);
    request.registration =
        exported ? uct::register_dma_buf(network_.domain(), *exported, memory, access) : nullptr;
    return request.registration != nullptr;
  }
  const bool done =
      uct_md_mem_reg(network_.domain(), request.payload.data, size,
                     access | UCT_MD_MEM_FLAG_HIDE_ERRORS, &request.registration) == UCS_OK;
  if (!done) request.registration = nullptr;
  return done;
}

void Registrar::deregister_payload(Request& request) const noexcept {
  uct_md_mem_dereg(network_.domain(), std::exchange(request.registration, nullptr));
}

bool Registrar::stays_registered(const Payload& payload, bool recurring) const noexcept {
  return std::ranges::all_of(host_.nics(), [&](const fabric::OpenNic& nic) {
    return nic.cache && (recurring || nic.cache->has_source({payload.data, payload.size}));
  });
}

RemoteBuffer Registrar::remote_buffer_of(const Send& send) const noexcept {
  RemoteBuffer buffer{address_of(send.payload.data), {}};
  static_assert(sizeof buffer.key >= sizeof(endpoint::PackedKey));
  if (send.registration != nullptr) {
    uct_md_mkey_pack(network_.domain(), send.registration, buffer.key.data());
  }
  return buffer;
}

}  // namespace roceway::protocol
