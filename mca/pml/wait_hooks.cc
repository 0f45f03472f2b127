// The wrappers are in three layers. From Open MPI's own functions outwards:
// - In every job, a layer tells the worker that the program waits or tests. Open MPI does not tell
//   a PML for which of the two it is polled.
// - With several threads, Observing counts who waits for or tests each persistent request.
// - Under ThreadSanitizer, Ordering shows the sanitizer that a completion precedes a wait's return.
#include "mca/pml/wait_hooks.h"

#include <span>

#include "mca/common/stack.h"
#include "mca/monitor/waiting.h"
#include "mca/pml/observed_request.h"
#include "mca/pml/progress.h"
#include "mca/pml/thread_order.h"
#include "mca/pml/waiters.h"

namespace roceway::mca {
namespace {

using Table = ompi_request_fns_t;
using Requests = std::span<ompi_request_t*>;

Table stock;

template <auto Entry, typename... Arguments>
int test(Arguments... arguments) {
  const InTest in_test;
  const auto during = Stack::worker().in_brief_call();
  return (stock.*Entry)(arguments...);
}

template <auto Entry, typename... Arguments>
int wait_for_some(std::size_t count, ompi_request_t** requests, Arguments... arguments) {
  const auto during = Stack::worker().in_call();
  const Waiting waiting{{requests, count}};
  return (stock.*Entry)(count, requests, arguments...);
}

int wait_for_one(ompi_request_t** request, ompi_status_public_t* status) {
  const auto during = Stack::worker().in_call();
  const Waiting waiting{{request, 1}};
  if (opal_using_threads()) await_requests({request, 1});
  return stock.req_wait(request, status);
}

// With threads, Open MPI's own MPI_Waitall never returns if a request had failed before the call.
int end_failed_wait_for_all(Requests requests, ompi_status_public_t* statuses) noexcept {
  for (std::size_t i = 0; i < requests.size(); ++i) {
    ompi_status_public_t* const status = statuses != nullptr ? &statuses[i] : nullptr;
    const int error =
        is_complete(*requests[i]) ? stock.req_wait(&requests[i], status) : MPI_ERR_PENDING;
    if (status != nullptr) status->MPI_ERROR = error;
  }
  return MPI_ERR_IN_STATUS;
}

int wait_for_all(std::size_t count, ompi_request_t** requests, ompi_status_public_t* statuses) {
  const auto during = Stack::worker().in_call();
  const Waiting waiting{{requests, count}};
  if (opal_using_threads()) {
    await_requests({requests, count});
    if (any_has_failed({requests, count}))
      return end_failed_wait_for_all({requests, count}, statuses);
  }
  return stock.req_wait_all(count, requests, statuses);
}

// The requests among the arguments of any entry of the table.
template <typename... Rest>
Requests requests_among(ompi_request_t** request, Rest... /*rest*/) noexcept {
  return {request, 1};
}
template <typename... Rest>
Requests requests_among(std::size_t count, ompi_request_t** requests, Rest... /*rest*/) noexcept {
  return {requests, count};
}

// No wait or test frees a persistent request, so the same ones are visited before and after it.
void for_persistent(Requests requests, void (ObservedRequest::*step)()) noexcept {
  for (ompi_request_t* const request : requests) {
    if (request->req_persistent && request->req_type == OMPI_REQUEST_PML) {
      (static_cast<ObservedRequest*>(request)->*step)();
    }
  }
}

struct Observing {
  static inline Table below;

  template <auto Entry, typename... Arguments>
  static int call(Arguments... arguments) {
    const Requests requests = requests_among(arguments...);
    for_persistent(requests, &ObservedRequest::enter);
    const int result = (below.*Entry)(arguments...);
    for_persistent(requests, &ObservedRequest::leave);
    return result;
  }
};

struct Ordering {
  static inline Table below;

  template <auto Entry, typename... Arguments>
  static int call(Arguments... arguments) {
    const int result = (below.*Entry)(arguments...);
    after_wait();
    return result;
  }
};

template <typename Layer, auto... Entries>
void wrap_entries() noexcept {
  ((ompi_request_functions.*Entries = Layer::template call<Entries>), ...);
}

template <typename Layer>
void add_layer() noexcept {
  Layer::below = ompi_request_functions;
  wrap_entries<Layer, &Table::req_test, &Table::req_test_any, &Table::req_test_all,
               &Table::req_test_some, &Table::req_wait, &Table::req_wait_any, &Table::req_wait_all,
               &Table::req_wait_some>();
}

}  // namespace

void install_wait_hooks() noexcept {
  Table& table = ompi_request_functions;
  stock = table;
  table.req_test = test<&Table::req_test>;
  table.req_test_any = test<&Table::req_test_any>;
  table.req_test_all = test<&Table::req_test_all>;
  table.req_test_some = test<&Table::req_test_some>;
  table.req_wait = wait_for_one;
  table.req_wait_any = wait_for_some<&Table::req_wait_any>;
  table.req_wait_all = wait_for_all;
  table.req_wait_some = wait_for_some<&Table::req_wait_some>;
  if (opal_using_threads()) add_layer<Observing>();
  if (tsan::is_present()) add_layer<Ordering>();
}

void remove_wait_hooks() noexcept { ompi_request_functions = stock; }

}  // namespace roceway::mca
