#include "mca/coll/request.h"

#include <mutex>

#include "mca/common/stack.h"
#include "mca/pml/thread_order.h"
#include "mca/pml/waiters.h"

namespace roceway::mca {
namespace {

std::mutex free_list_mutex;

// Guarded by free_list_mutex if there may be several threads. The list is never destroyed, as a
// program may end MPI from a destructor of its own.
collective::FreeList<CollectiveRequest>& free_list() noexcept {
  static auto* const instance = new collective::FreeList<CollectiveRequest>;  // NOLINT(*-at-new)
  return *instance;
}

std::unique_lock<std::mutex> lock_free_list() noexcept {
  return opal_using_threads() ? std::unique_lock{free_list_mutex} : std::unique_lock<std::mutex>{};
}

}  // namespace

CollectiveRequest& CollectiveRequest::make(ompi_communicator_t* communicator, Form form) {
  CollectiveRequest* request = nullptr;
  {
    const std::unique_lock hold = lock_free_list();
    request = free_list().take();
  }
  if (request == nullptr) request = new CollectiveRequest;
  request->initialise(communicator, form == Form::kPersistent);
  request->blocking = form == Form::kBlocking;
  request->clear();
  return *request;
}

void CollectiveRequest::clear_free_list() noexcept { free_list().trim(0); }

std::size_t CollectiveRequest::footprint() const noexcept {
  return Execution::footprint() + input.footprint() + output.footprint() +
         blocks.capacity() * sizeof(collective::Block);
}

void CollectiveRequest::shrink() noexcept {
  Execution::shrink();
  input.shrink();
  output.shrink();
  blocks = std::vector<collective::Block>{};
}

void CollectiveRequest::address(int tag) {
  ompi_communicator_t* const communicator = super.req_mpi_object.comm;
  envelope = {release::context_of(*communicator), ompi_comm_rank(communicator), tag};
  prepare(input.data(), output.data(), kernel,
          [communicator](int rank) -> protocol::Peer& { return Stack::peer(communicator, rank); });
}

bool CollectiveRequest::post() noexcept {
  input.load();
  return Stack::worker().post(static_cast<protocol::Series&>(*this));
}

int CollectiveRequest::finish() noexcept {
  output.store();
  return truncated() ? MPI_ERR_TRUNCATE : MPI_SUCCESS;
}

int CollectiveRequest::start() noexcept {
  const auto during = Stack::worker().in_brief_call();
  activate();
  if (post()) complete(true);
  return OMPI_SUCCESS;
}

void CollectiveRequest::complete(bool at_once) noexcept {
  const int result = super.req_status.MPI_ERROR = finish();
  mark_complete(!at_once);
  if (!at_once && opal_using_threads()) wake_waiters(super, result != MPI_SUCCESS);
  release();
}

int CollectiveRequest::run_and_release() noexcept {
  int result = MPI_SUCCESS;
  if (opal_using_threads()) {
    start();
    const auto during = Stack::worker().in_call();
    await_completion(super);
    ompi_request_wait_completion(&super);
    after_wait();
    result = super.req_status.MPI_ERROR;
  } else {
    const auto during = Stack::worker().in_call();
    caller_polls = true;
    if (post()) caller_polls = false;
    while (caller_polls) opal_progress();
    result = finish();
  }
  release();
  return result;
}

ompi_request_t* CollectiveRequest::hand_to_program() noexcept {
  if (!super.req_persistent) start();
  return &super;
}

void CollectiveRequest::release() noexcept {
  if (!drop_reference()) return;
  input.clear();
  output.clear();
  finalise();
  const std::unique_lock hold = lock_free_list();
  free_list().give(*this);
  // The bindings touch a request just after they have freed it, and another thread may be doing so
  // now.
  if (!opal_using_threads()) free_list().trim();
}

}  // namespace roceway::mca
