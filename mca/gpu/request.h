// A nonblocking or persistent collective on shadows, as the program's request.
#pragma once

#include "mca/common/prelude.h"

#include "base/containers/list.h"
#include "mca/coll/nbc_request.h"
#include "mca/gpu/shadow.h"

namespace roceway::mca {

// A ShadowRequest completes when the collective below has, and its output is back on the GPU.
class ShadowRequest final : public NbcRequest<ShadowRequest>, public Link<ShadowRequest> {
 public:
  // Takes over the request `below`. Unless that is persistent, it has already been started on the
  // loaded shadows.
  [[nodiscard]] static ompi_request_t* make(ompi_communicator_t* communicator, Shadows&& shadows,
                                            ompi_request_t* below, bool persistent);
  // Called as MPI ends.
  static void clear_free_list() noexcept;

  // MPI_Start: loads the shadows, and starts the collective below.
  [[nodiscard]] int start() noexcept;
  // Drops the reference of the program, or that of the list of open requests.
  void release() noexcept;

 private:
  // Open MPI's progress callback. Returns how many requests it has completed.
  static int complete_finished() noexcept;
  void open() noexcept;
  void complete() noexcept;

  Shadows shadows_;
  ompi_request_t* below_ = nullptr;
};

}  // namespace roceway::mca
