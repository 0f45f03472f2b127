#include "mca/pml/observed_request.h"

#include <span>

namespace roceway::mca {
namespace {

using Functions = ompi_request_fns_t;
Functions uncounted_functions;

// No call that waits or tests frees a persistent request.
void for_persistent(std::span<ompi_request_t*> requests, void (ObservedRequest::*step)()) noexcept {
  for (ompi_request_t* const request : requests) {
    if (request->req_persistent && request->req_type == OMPI_REQUEST_PML) {
      (static_cast<ObservedRequest*>(request)->*step)();
    }
  }
}

template <auto Function, typename... Arguments>
int among(std::span<ompi_request_t*> requests, Arguments... arguments) {
  for_persistent(requests, &ObservedRequest::enter);
  const int result = (uncounted_functions.*Function)(arguments...);
  for_persistent(requests, &ObservedRequest::leave);
  return result;
}

template <auto Function, typename... Rest>
int for_one(ompi_request_t** request, Rest... rest) {
  return among<Function>({request, 1}, request, rest...);
}

template <auto Function, typename... Rest>
int for_several(std::size_t count, ompi_request_t** requests, Rest... rest) {
  return among<Function>({requests, count}, count, requests, rest...);
}

template <auto... Each>
void count_for_several() noexcept {
  ((ompi_request_functions.*Each = for_several<Each>), ...);
}

}  // namespace

void count_onlookers() noexcept {
  if (!opal_using_threads()) return;
  uncounted_functions = ompi_request_functions;
  ompi_request_functions.req_test = for_one<&Functions::req_test>;
  ompi_request_functions.req_wait = for_one<&Functions::req_wait>;
  count_for_several<&Functions::req_test_any, &Functions::req_test_all, &Functions::req_test_some,
                    &Functions::req_wait_any, &Functions::req_wait_all,
                    &Functions::req_wait_some>();
}

}  // namespace roceway::mca
