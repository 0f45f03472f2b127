// How Open MPI finds and chooses coll/roceway.
#include "mca/coll/thin_component.h"

namespace {

struct Identity {
  static constexpr const char* kName = "roceway";
  static constexpr const char* kEntry = "roceway_coll_entry";
  // Above coll/tuned's 30. Below coll/sync and coll/cuda, which wrap the modules under them.
  static constexpr int kPriority = 40;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] mca_coll_base_component_t mca_coll_roceway_component;
mca_coll_base_component_t mca_coll_roceway_component =
    roceway::mca::make_thin_component<Identity>();
