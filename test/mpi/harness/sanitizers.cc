#include "test/mpi/harness/sanitizers.h"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

namespace roceway::mpi_test {
namespace {

void call_if_present(const char* name) {
  if (void* function = dlsym(RTLD_DEFAULT, name)) {
    reinterpret_cast<void (*)()>(function)();
  }
}

}  // namespace

IgnoredLeaks::IgnoredLeaks() { call_if_present("__lsan_disable"); }

IgnoredLeaks::~IgnoredLeaks() { call_if_present("__lsan_enable"); }

bool is_sanitized() { return dlsym(RTLD_DEFAULT, "__sanitizer_print_stack_trace") != nullptr; }

}  // namespace roceway::mpi_test

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
// Keeps Open MPI's components loaded, so that reports and suppressions can name them.
extern "C" [[gnu::visibility("default")]] int dlclose(void* /*library*/) noexcept { return 0; }
#endif

#ifdef __SANITIZE_ADDRESS__
// UCX 1.18 tries a peer's memory by reading over the very list that says where to read, which
// AddressSanitizer then follows.
extern "C" [[gnu::visibility("default")]] ssize_t process_vm_readv(
    pid_t process, const iovec* local, unsigned long locals, const iovec* remote,
    unsigned long remotes, unsigned long flags) noexcept {
  static auto* const checked =
      reinterpret_cast<decltype(&process_vm_readv)>(dlsym(RTLD_NEXT, "process_vm_readv"));
  return local->iov_base == local
             ? syscall(SYS_process_vm_readv, process, local, locals, remote, remotes, flags)
             : checked(process, local, locals, remote, remotes, flags);
}
#endif
