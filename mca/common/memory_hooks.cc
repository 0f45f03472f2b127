#include "mca/common/memory_hooks.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucm/api/ucm.h>
#include <unistd.h>

#include <utility>

#include "mca/common/prelude.h"

#include "base/bytes.h"

extern "C" {  // These headers do not say so themselves.
#include "opal/mca/memory/base/base.h"
#include "opal/mca/patcher/base/base.h"
#include "opal/mca/patcher/patcher.h"
#include "opal/memoryhooks/memory.h"
#include "opal/memoryhooks/memory_internal.h"
}

namespace roceway::mca {
namespace {

device::UnmapLog unmapped;
bool watching = false;
using Remap = void*(void*, std::size_t, std::size_t, int, void*);
Remap* next_remap = nullptr;  // Null where a patch replaces the function outright.

void on_release(void* start, std::size_t size, void* /*argument*/, bool /*in_allocator*/) noexcept {
  unmapped.record(address_of(start), size);
}

// UCX patches sbrk() when it is loaded, so a heap that shrinks does not reach Open MPI's hook.
void on_ucx_release(ucm_event_type_t /*type*/, ucm_event_t* event, void* /*argument*/) noexcept {
  unmapped.record(address_of(event->vm_unmapped.address), event->vm_unmapped.size);
}

void announce_release(void* start, std::size_t size) noexcept {
  opal_mem_hooks_release_hook(start, size, true);
  ucm_vm_munmap(start, size);
}

// Open MPI's own hook tells of the range that moves, but not of the one that MREMAP_FIXED replaces.
// That of UCX 1.13 loses the target, and makes the call fail.
void* remap(void* start, std::size_t size, std::size_t new_size, int flags, void* target) noexcept {
  const bool fixed = (flags & MREMAP_FIXED) != 0;
  if (fixed) announce_release(target, new_size);
  if (next_remap != nullptr) return next_remap(start, size, new_size, flags, target);
  announce_release(start, size);
  return reinterpret_cast<void*>(
      syscall(SYS_mremap, start, size, new_size, flags, fixed ? target : nullptr));
}

}  // namespace

bool take_over_mremap() noexcept {
  static const bool patched =
      mca_base_framework_open(&opal_patcher_base_framework, MCA_BASE_OPEN_DEFAULT) ==
          OPAL_SUCCESS &&
      (opal_patcher->patch_symbol != nullptr || opal_patcher_base_select() == OPAL_SUCCESS) &&
      opal_patcher->patch_symbol != nullptr &&
      opal_patcher->patch_symbol("mremap", reinterpret_cast<std::uintptr_t>(remap),
                                 reinterpret_cast<std::uintptr_t*>(&next_remap)) == OPAL_SUCCESS;
  return patched;
}

const device::UnmapLog* watch_memory() noexcept {
  if (mca_base_framework_open(&opal_memory_base_framework, MCA_BASE_OPEN_DEFAULT) != OPAL_SUCCESS) {
    return nullptr;
  }
  constexpr int kNeeded = OPAL_MEMORY_FREE_SUPPORT | OPAL_MEMORY_MUNMAP_SUPPORT;
  // The framework is never closed: other threads may be running the code that it would patch back.
  watching = (opal_mem_hooks_support_level() & kNeeded) == kNeeded && take_over_mremap() &&
             opal_mem_hooks_register_release(on_release, nullptr) == OPAL_SUCCESS &&
             ucm_set_event_handler(UCM_EVENT_VM_UNMAPPED | UCM_EVENT_FLAG_NO_INSTALL, 0,
                                   on_ucx_release, nullptr) == UCS_OK;
  return watching ? &unmapped : nullptr;
}

void stop_watching_memory() noexcept {
  if (!std::exchange(watching, false)) return;
  opal_mem_hooks_unregister_release(on_release);
  ucm_unset_event_handler(UCM_EVENT_VM_UNMAPPED, on_ucx_release, nullptr);
}

}  // namespace roceway::mca
