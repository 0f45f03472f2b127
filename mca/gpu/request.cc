#include "mca/gpu/request.h"

#include <mutex>

#include "mca/pml/thread_order.h"
#include "opal/runtime/opal_progress.h"

namespace roceway::mca {
namespace {

std::mutex lists_mutex;
// lists_mutex guards the next three variables. Open MPI's bindings may touch a request after it is
// freed, so requests go to a free list and are deleted only as MPI ends.
List<ShadowRequest> open_requests;
List<ShadowRequest> free_requests;
bool is_polled = false;

std::atomic<std::size_t> open_count{0};

}  // namespace

ompi_request_t* ShadowRequest::make(ompi_communicator_t* communicator, Shadows&& shadows,
                                    ompi_request_t* below, bool persistent) {
  ShadowRequest* request = nullptr;
  {
    const std::lock_guard hold{lists_mutex};
    request = free_requests.pop_front();
    if (!std::exchange(is_polled, true)) opal_progress_register(complete_finished);
  }
  if (request == nullptr) request = new ShadowRequest;
  request->initialise(communicator, persistent);
  request->shadows_ = std::move(shadows);
  request->below_ = below;
  if (!persistent) request->open();
  return &request->super;
}

void ShadowRequest::clear_free_list() noexcept {
  if (std::exchange(is_polled, false)) opal_progress_unregister(complete_finished);
  while (const ShadowRequest* const request = free_requests.pop_front()) delete request;
}

int ShadowRequest::start() noexcept {
  shadows_.load();
  // Open MPI has a request of this type, which is always complete, for a call with nothing to do.
  const int result =
      below_->req_type != OMPI_REQUEST_NOOP ? below_->req_start(1, &below_) : OMPI_SUCCESS;
  if (result == OMPI_SUCCESS) open();
  return result;
}

void ShadowRequest::open() noexcept {
  activate();
  super.req_status = ompi_status_empty;
  const std::lock_guard hold{lists_mutex};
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
  mark_complete(true);
  release();
}

void ShadowRequest::release() noexcept {
  if (!drop_reference()) return;
  ompi_request_free(&below_);
  shadows_ = {};
  finalise();
  const std::lock_guard hold{lists_mutex};
  free_requests.push_back(*this);
}

}  // namespace roceway::mca
