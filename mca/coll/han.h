// All that Roceway does about coll/han, Open MPI's component for hierarchical collectives.
#pragma once

#include <vector>

#include "mca/common/prelude.h"

#include "ompi/mca/coll/coll.h"

namespace roceway::mca::han {

// Open MPI 5.0 has han on by default, and it gathers wrong bytes where ranks give different
// datatypes. This turns it off, unless the user has set its priority.
void turn_off_by_default() noexcept;

// Whether `module` is a han that must not be wrapped. Where Open MPI 4.1's han cannot serve a call,
// it takes itself out of the communicator's table and calls through that table again. Under another
// module it would call itself for ever.
[[nodiscard]] bool must_stay_on_top(const mca_coll_base_module_t& module) noexcept;

// The modules that a wrapper has replaced in a communicator's table. Open MPI disables only the
// modules that it finds in the table, and han leaks unless it is disabled.
class HiddenModules {
 public:
  void add(mca_coll_base_module_t* module);
  void disable(ompi_communicator_t* communicator) noexcept;

 private:
  std::vector<mca_coll_base_module_t*> modules_;
};

}  // namespace roceway::mca::han
