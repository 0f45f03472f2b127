#include "test/mpi/harness/sanitizers.h"

#include <dlfcn.h>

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
