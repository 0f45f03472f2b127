// coll/roceway: how Open MPI finds and chooses it.
#include "mca/coll/thin_component.h"

namespace {

struct Identity {
  static constexpr const char* kName = "roceway";
  static constexpr const char* kEntry = "roceway_coll_entry";
  // Above tuned's 30, and han's 35 in Open MPI 5. Below sync and cuda, which wrap what is under
  // them.
  static constexpr int kPriority = 40;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] mca_coll_base_component_t mca_coll_roceway_component;
mca_coll_base_component_t mca_coll_roceway_component =
    roceway::mca::make_thin_component<Identity>();
