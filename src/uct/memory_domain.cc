#include "uct/memory_domain.h"

#include <cstring>

#include "device/memory/locked_memory.h"
#include "fabric/system_host.h"
#include "statistics/publisher.h"
#include "uct/interface.h"

namespace roceway::uct {
namespace {

using device::Access;

abi::DomainFacts describe(uct_md_h domain) noexcept {
  // Estimates: a NIC pins the pages, and the engine only makes an entry in a table.
  const bool pins = !MemoryDomain::from(domain).environment().host.nics().empty();
  return {.flags = UCT_MD_FLAG_REG | UCT_MD_FLAG_NEED_MEMH | UCT_MD_FLAG_NEED_RKEY,
          .registration_cost = {pins ? 20e-6 : 50e-9, pins ? 0.1e-9 : 0},
          .key_size = sizeof(endpoint::PackedKey)};
}

Access access_from(unsigned flags) noexcept {
  const auto when = [flags](unsigned flag, Access access) {
    return (flags & flag) != 0 ? access : Access::kNone;
  };
  return when(UCT_MD_MEM_ACCESS_LOCAL_WRITE, Access::kLocalWrite) |
         when(UCT_MD_MEM_ACCESS_REMOTE_PUT, Access::kLocalWrite | Access::kRemoteWrite) |
         when(UCT_MD_MEM_ACCESS_REMOTE_GET, Access::kRemoteRead) |
         when(UCT_MD_MEM_ACCESS_REMOTE_ATOMIC, Access::kLocalWrite | Access::kRemoteAtomic);
}

ucs_status_t register_memory(uct_md_h handle, void* address, std::size_t size, unsigned flags,
                             uct_mem_h* registration) noexcept {
  MemoryDomain& domain = MemoryDomain::from(handle);
  const MemoryDomain::Guard guard{domain};
  const MutableBytes memory{static_cast<std::byte*>(address), size};
  // Before 1.17, UCP's cache uses a registration again whatever access it was made for. So all
  // access is asked for first, which a NIC refuses for memory that is read-only.
  const bool widen = !domain.is_owned() && domain.tables().release < 17;
  *registration = widen ? domain.memory().add(memory, access_from(UCT_MD_MEM_ACCESS_ALL)) : nullptr;
  if (*registration == nullptr) *registration = domain.memory().add(memory, access_from(flags));
  if (*registration != nullptr) return UCS_OK;
  const endpoint::Environment& environment = domain.environment();
  ++environment.counters.registration_failures;
  if (environment.counters.registration_failures.value() == 1 && !environment.host.nics().empty()) {
    environment.log.warn_job("registration", environment.host.name() +
                                                 " cannot register a buffer with its NIC, so such "
                                                 "messages are copied: " +
                                                 device::explain_locked_memory(size));
  }
  return UCS_ERR_EXCEEDS_LIMIT;
}

ucs_status_t deregister_memory(uct_md_h handle, const abi::Deregistration* which) noexcept {
  MemoryDomain& domain = MemoryDomain::from(handle);
  const MemoryDomain::Guard guard{domain};
  domain.memory().remove(*static_cast<endpoint::Registration*>(which->handle));
  return UCS_OK;
}

void pack_key(uct_mem_h registration, void* out) noexcept {
  const endpoint::PackedKey key = static_cast<endpoint::Registration*>(registration)->pack();
  std::memcpy(out, key.data(), sizeof key);
}

}  // namespace

uct_mem_h register_dma_buf(uct_md_h owned_domain, const DmaBuf& exported, MutableBytes memory,
                           unsigned access) noexcept {
  MemoryDomain& domain = MemoryDomain::from(owned_domain);
  endpoint::Registration* const registration =
      domain.memory().add(exported, memory, access_from(access));
  Counters& counters = domain.environment().counters;
  ++(registration != nullptr ? counters.gpu_registrations : counters.registration_failures);
  return registration;
}

struct MemoryDomain::StockResources {
  Settings settings = Settings::from_environment();
  statistics::Publisher publisher;
  Counters& counters = publisher.segment().counters;
  Log log{settings.log_level};
  fabric::SystemHost host{settings};

  StockResources() {
    publisher.publish(log);
    host.open_nics(counters, log);
  }
};

void MemoryDomain::fill_in(abi::Calls& calls) noexcept {
  calls.close_domain = [](uct_md_h domain) noexcept { delete &from(domain); };
  calls.describe_domain = describe;
  calls.register_memory = register_memory;
  calls.deregister_memory = deregister_memory;
  calls.pack_key = pack_key;
}

MemoryDomain::MemoryDomain(const abi::Tables& tables)
    : abi::Domain{tables.domain_operations, tables.component},
      tables_{tables},
      stock_{std::make_unique<StockResources>()},
      environment_{stock_->settings, stock_->counters, stock_->log, stock_->host},
      memory_{environment_.host},
      keeper_{std::make_unique<Keeper>(*this)} {}

MemoryDomain::MemoryDomain(const abi::Tables& tables, const endpoint::Environment& environment)
    : abi::Domain{tables.domain_operations, tables.component},
      tables_{tables},
      environment_{environment},
      memory_{environment_.host} {}

MemoryDomain::~MemoryDomain() {
  if (keeper_) keeper_->stop();
}

void MemoryDomain::add(Interface& interface) {
  if (keeper_) keeper_->start(environment_.settings.keeper_delay);
  interfaces_.push_back(interface);
}

void MemoryDomain::report(Failure failure) noexcept {
  if (stock_) stock_->log.error(failure.text);
  last_failure_ = std::move(failure);
}

bool MemoryDomain::background_progress() noexcept {
  bool acted = false;
  for (Interface& interface : interfaces_) {
    if (!interface.is_calling_back() && interface.maintain()) acted = true;
  }
  return acted;
}

void MemoryDomain::add_wakeups(Wakeups& wakeups) noexcept {
  for (Interface& interface : interfaces_) {
    if (interface.is_calling_back()) continue;  // The end of its call wakes the keeper.
    interface.transport().add_wakeups(wakeups);
    if (!stock_ && interface.transport().has_news()) wakeups.at_once();
  }
}

}  // namespace roceway::uct
