// What `roceway run --gpu` preloads. Open MPI's own answers to these two queries are settled when
// it is compiled, and so know nothing of Roceway.
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

// A program may ask before MPI_Init, when only the variable tells.
static int answer(const char* query) {
  const char* const pml = getenv("OMPI_MCA_pml");
  if (pml != NULL && strcmp(pml, "roceway") == 0) return 1;
  int (*open_mpis)(void) = NULL;
  *(void**)&open_mpis = dlsym(RTLD_NEXT, query);
  return open_mpis != NULL ? open_mpis() : 0;
}

// NOLINTBEGIN(readability-identifier-naming)
__attribute__((visibility("default"))) int MPIX_Query_cuda_support(void) {
  return answer(__func__);
}

__attribute__((visibility("default"))) int MPIX_Query_rocm_support(void) {
  return answer(__func__);
}
// NOLINTEND(readability-identifier-naming)
