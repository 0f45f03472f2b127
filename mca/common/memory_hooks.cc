#include "mca/common/memory_hooks.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucm/api/ucm.h>
#include <ucp/api/ucp.h>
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
// That of UCX before 1.15 loses the target, and makes the call fail.
void* remap(void* start, std::size_t size, std::size_t new_size, int flags, void* target) noexcept {
  const bool fixed = (flags & MREMAP_FIXED) != 0;
  if (fixed) announce_release(target, new_size);
  if (next_remap != nullptr) return next_remap(start, size, new_size, flags, target);
  announce_release(start, size);
  return reinterpret_cast<void*>(
      syscall(SYS_mremap, start, size, new_size, flags, fixed ? target : nullptr));
}

bool patch_mremap() noexcept {
  if (mca_base_framework_open(&opal_patcher_base_framework, MCA_BASE_OPEN_DEFAULT) != OPAL_SUCCESS)
    return false;
  if (opal_patcher->patch_symbol == nullptr) opal_patcher_base_select();
  if (opal_patcher->patch_symbol == nullptr) return false;
  const auto hook = reinterpret_cast<std::uintptr_t>(remap);
  const int result =
      opal_patcher->patch_symbol("mremap", hook, reinterpret_cast<std::uintptr_t*>(&next_remap));
  if (result != OPAL_ERR_RESOURCE_BUSY) return result == OPAL_SUCCESS;
  const auto patched = reinterpret_cast<std::uintptr_t>(dlsym(RTLD_NEXT, "mremap"));
  return patched != 0 && opal_patcher->patch_address != nullptr &&
         opal_patcher->patch_address(patched, hook) == OPAL_SUCCESS;
}

bool take_over_mremap() noexcept {
  static const bool patched = patch_mremap();
  return patched;
}

// The framework is never closed: other threads may be running the code that it would patch back.
bool install_hooks() noexcept {
  constexpr int kNeeded = OPAL_MEMORY_FREE_SUPPORT | OPAL_MEMORY_MUNMAP_SUPPORT;
  return mca_base_framework_open(&opal_memory_base_framework, MCA_BASE_OPEN_DEFAULT) ==
             OPAL_SUCCESS &&
         (opal_mem_hooks_support_level() & kNeeded) == kNeeded;
}

// Open MPI 5 claims its hooks even when it has had to take them out again.
bool hooks_work() noexcept {
  std::uint64_t seen = 0;
  unmapped.read(seen, [](std::uint64_t /*start*/, std::uint64_t /*end*/) {});
  void* const page = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return false;
  munmap(page, 1);
  bool heard = false;
  unmapped.read(seen, [&](std::uint64_t start, std::uint64_t /*end*/) {
    heard |= start == address_of(page);
  });
  return heard;
}

}  // namespace

void mend_mremap() noexcept {
  unsigned major = 0;
  unsigned minor = 0;
  unsigned patch = 0;
  ucp_get_version(&major, &minor, &patch);
  if (minor >= 15) return;
  if (release::kHooksFailBehindAPatch) install_hooks();
  take_over_mremap();
}

const device::UnmapLog* watch_memory() noexcept {
  watching =
      install_hooks() && opal_mem_hooks_register_release(on_release, nullptr) == OPAL_SUCCESS;
  if (watching && hooks_work() && take_over_mremap() &&
      ucm_set_event_handler(UCM_EVENT_VM_UNMAPPED | UCM_EVENT_FLAG_NO_INSTALL, 0, on_ucx_release,
                            nullptr) == UCS_OK) {
    return &unmapped;
  }
  stop_watching_memory();
  return nullptr;
}

void stop_watching_memory() noexcept {
  if (!std::exchange(watching, false)) return;
  opal_mem_hooks_unregister_release(on_release);
  ucm_unset_event_handler(UCM_EVENT_VM_UNMAPPED, on_ucx_release, nullptr);
}

}  // namespace roceway::mca
