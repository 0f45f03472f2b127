// What the requests of coll/roceway and coll/roceway_gpu have in common as Open MPI requests.
#pragma once

#include <array>
#include <atomic>
#include <span>
#include <utility>

#include "mca/common/prelude.h"

#include "mca/pml/thread_order.h"
#include "ompi/communicator/communicator.h"
#include "ompi/request/request.h"

namespace roceway::mca {

// Open MPI's bindings take the request of any nonblocking collective (NBC) for an
// ompi_coll_base_nbc_request_t, in which they note the objects that they retain. Debian does not
// install all that the header of that type includes, so this structure only has room for the notes:
// 4 words in Open MPI 4.1, and 12 in 5.0.
struct NbcLayout {
  ompi_request_t super;
  std::array<void*, 16> notes;
};

// `Self` derives from this class. It has `int start()` for MPI_Start, and `void release()` to drop
// a reference. The program holds one reference, and each activation another.
template <typename Self>
class NbcRequest : protected NbcLayout {
 protected:
  NbcRequest() noexcept : NbcLayout{} {
    OBJ_CONSTRUCT(&super, ompi_request_t);
    super.req_type = OMPI_REQUEST_COLL;
    super.req_start = [](std::size_t count, ompi_request_t** requests) noexcept {
      for (ompi_request_t* const request : std::span{requests, count}) {
        if (const int result = of(request).start(); result != OMPI_SUCCESS) return result;
      }
      return int{OMPI_SUCCESS};
    };
    // MPI does not allow a collective to be cancelled.
    super.req_cancel = [](ompi_request_t* /*request*/, int /*flag*/) noexcept {
      return int{MPI_ERR_REQUEST};
    };
  }

  // Begins a use of the request, with the program's reference as the only one.
  void initialise(ompi_communicator_t* communicator, bool persistent) noexcept {
    OMPI_REQUEST_INIT(&super, persistent);
    // In the request's last use, the bindings may have changed these three fields.
    notes = {};
    super.req_complete_cb = nullptr;
    super.req_free = [](ompi_request_t** handle) noexcept {
      of(std::exchange(*handle, MPI_REQUEST_NULL)).release();
      return int{OMPI_SUCCESS};
    };
    OBJ_RETAIN(communicator);
    super.req_mpi_object.comm = communicator;
    references_.store(1, std::memory_order_relaxed);
  }

  // Takes a reference, which is to be released after mark_complete().
  void activate() noexcept {
    ++references_;
    super.req_complete = REQUEST_PENDING;
    super.req_state = OMPI_REQUEST_ACTIVE;
    super.req_status.MPI_ERROR = MPI_SUCCESS;
    super.req_status._cancelled = 0;
  }

  void mark_complete(bool may_have_waiter) noexcept {
    const Completing completing;
    ompi_request_complete(&super, may_have_waiter);
  }

  // Returns whether the reference was the last. The last has no other to race with, and so needs no
  // atomic write.
  [[nodiscard]] bool drop_reference() noexcept {
    return references_.load(std::memory_order_acquire) == 1 || references_.fetch_sub(1) == 1;
  }

  // Undoes initialise(), once the last reference is gone.
  void finalise() noexcept {
    OMPI_REQUEST_FINI(&super);
    OBJ_RELEASE(super.req_mpi_object.comm);
  }

 private:
  [[nodiscard]] static Self& of(ompi_request_t* request) noexcept {
    return static_cast<Self&>(static_cast<NbcRequest&>(*reinterpret_cast<NbcLayout*>(request)));
  }

  std::atomic<int> references_{0};
};

}  // namespace roceway::mca
