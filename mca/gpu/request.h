// A nonblocking or persistent collective on shadows, as the program's request.
#pragma once

#include "mca/common/prelude.h"

#include "base/containers/list.h"
#include "mca/coll/request.h"
#include "mca/gpu/shadow.h"

namespace roceway::mca {

// It completes when the collective below has, and its output is back on the GPU.
class ShadowRequest final : private NbcRequest, public Link<ShadowRequest> {
 public:
  ShadowRequest() noexcept;

  // It takes over `below`. One that is not persistent has been started on the loaded shadows.
  [[nodiscard]] static ompi_request_t* make(ompi_communicator_t* communicator, Shadows&& shadows,
                                            ompi_request_t* below, bool persistent);
  // For the end of MPI.
  static void clear_free_list() noexcept;

 private:
  [[nodiscard]] static ShadowRequest& of(ompi_request_t* request) noexcept {
    return static_cast<ShadowRequest&>(*reinterpret_cast<NbcRequest*>(request));
  }
  static int complete_finished() noexcept;
  [[nodiscard]] int restart() noexcept;
  void activate() noexcept;
  void complete() noexcept;
  void release() noexcept;

  Shadows shadows_;
  ompi_request_t* below_ = nullptr;
  int holders_ = 0;  // The program, and the list of those that are open. Under the lists' lock.
};

}  // namespace roceway::mca
