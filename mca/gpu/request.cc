#include "mca/gpu/request.h"

#include <mutex>

#include "mca/pml/thread_order.h"
#include "opal/runtime/opal_progress.h"

namespace roceway::mca {
namespace {

std::mutex lists_mutex;
// Under that. Open MPI's bindings may touch a request after it is freed, so it is kept as a spare.
List<ShadowRequest> open_requests;
List<ShadowRequest> free_requests;
bool is_polled = false;

std::atomic<std::size_t> open_count{0};

}  // namespace

ShadowRequest::ShadowRequest() noexcept : NbcRequest{} {
  OBJ_CONSTRUCT(&super, ompi_request_t);
  super.req_type = OMPI_REQUEST_COLL;
  super.req_start = [](std::size_t count, ompi_request_t** requests) noexcept {
    for (ompi_request_t* const request : std::span{requests, count}) {
      if (const int result = of(request).restart(); result != OMPI_SUCCESS) return result;
    }
    return int{OMPI_SUCCESS};
  };
  // MPI does not allow it.
  super.req_cancel = [](ompi_request_t* /*request*/, int /*flag*/) noexcept {
    return int{MPI_ERR_REQUEST};
  };
}

ompi_request_t* ShadowRequest::make(ompi_communicator_t* communicator, Shadows&& shadows,
                                    ompi_request_t* below, bool persistent) {
  ShadowRequest* request = nullptr;
  {
    const std::lock_guard hold{lists_mutex};
    request = free_requests.pop_front();
    if (!std::exchange(is_polled, true)) opal_progress_register(complete_finished);
  }
  if (request == nullptr) request = new ShadowRequest;
  ompi_request_t& base = request->super;
  OMPI_REQUEST_INIT(&base, persistent);
  request->notes = {};
  base.req_free = [](ompi_request_t** handle) noexcept {
    of(std::exchange(*handle, MPI_REQUEST_NULL)).release();
    return int{OMPI_SUCCESS};
  };
  OBJ_RETAIN(communicator);
  base.req_mpi_object.comm = communicator;
  request->shadows_ = std::move(shadows);
  request->below_ = below;
  request->holders_ = 1;
  if (!persistent) request->activate();
  return &base;
}

void ShadowRequest::clear_free_list() noexcept {
  if (std::exchange(is_polled, false)) opal_progress_unregister(complete_finished);
  while (const ShadowRequest* const request = free_requests.pop_front()) delete request;
}

int ShadowRequest::restart() noexcept {
  shadows_.load();
  // Open MPI has a request of this type, which is always complete, for a call with nothing to do.
  const int result =
      below_->req_type != OMPI_REQUEST_NOOP ? below_->req_start(1, &below_) : OMPI_SUCCESS;
  if (result == OMPI_SUCCESS) activate();
  return result;
}

void ShadowRequest::activate() noexcept {
  super.req_complete = REQUEST_PENDING;
  super.req_state = OMPI_REQUEST_ACTIVE;
  super.req_status = ompi_status_empty;
  const std::lock_guard hold{lists_mutex};
  ++holders_;
  open_requests.push_back(*this);
  ++open_count;
}

int ShadowRequest::complete_finished() noexcept {
  if (open_count.load(std::memory_order_relaxed) == 0) return 0;
  List<ShadowRequest> finished;
  {
    const std::lock_guard hold{lists_mutex};
    for (ShadowRequest* next = open_requests.front(); next != nullptr;) {
      ShadowRequest& request = *std::exchange(next, open_requests.after(*next));
      if (__atomic_load_n(&request.below_->req_complete, __ATOMIC_ACQUIRE) != REQUEST_COMPLETED)
        continue;
      List<ShadowRequest>::remove(request);
      finished.push_back(request);
      --open_count;
    }
  }
  int count = 0;
  for (; ShadowRequest* const request = finished.pop_front(); ++count) request->complete();
  return count;
}

void ShadowRequest::complete() noexcept {
  after_wait();
  const int result = super.req_status.MPI_ERROR =
      below_->req_type == OMPI_REQUEST_COLL ? below_->req_status.MPI_ERROR : MPI_SUCCESS;
  if (result == MPI_SUCCESS) shadows_.output.store();
  if (super.req_persistent) below_->req_state = OMPI_REQUEST_INACTIVE;
  {
    const Completing completing;
    ompi_request_complete(&super, true);
  }
  release();
}

void ShadowRequest::release() noexcept {
  if (const std::lock_guard hold{lists_mutex}; --holders_ != 0) return;
  ompi_request_free(&below_);
  shadows_ = {};
  OMPI_REQUEST_FINI(&super);
  OBJ_RELEASE(super.req_mpi_object.comm);
  const std::lock_guard hold{lists_mutex};
  free_requests.push_back(*this);
}

}  // namespace roceway::mca
