// How Open MPI finds and chooses coll/roceway_gpu.
#include <climits>

#include "mca/coll/thin_component.h"

namespace {

struct Identity {
  static constexpr const char* kName = "roceway_gpu";
  static constexpr const char* kEntry = "roceway_gpu_entry";
  // Above all components that may touch a buffer, whatever priority a user gives them. Only
  // monitoring, which touches none, has INT_MAX.
  static constexpr int kPriority = INT_MAX - 1;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] mca_coll_base_component_t mca_coll_roceway_gpu_component;
mca_coll_base_component_t mca_coll_roceway_gpu_component =
    roceway::mca::make_thin_component<Identity>();
