#include "mca/pml/waiters.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "base/containers/list.h"
#include "mca/common/stack.h"
#include "mca/monitor/waiting.h"
#include "mca/pml/thread_order.h"

namespace roceway::mca {
namespace {

struct Sleeper : Link<Sleeper> {
  const ompi_request_t* request = nullptr;
  std::condition_variable wakeup;
};

std::mutex waiters_mutex;
// Under that.
List<Sleeper> sleepers;
bool has_poller = false;

std::atomic<unsigned> sleeping{0};
std::atomic<unsigned> failures{0};
// A callback that it runs may wait too.
thread_local bool is_poller = false;

ompi_request_fns_t stock_waits;

bool is_complete(const ompi_request_t& request) noexcept {
  return __atomic_load_n(&request.req_complete, __ATOMIC_SEQ_CST) == REQUEST_COMPLETED;
}

template <typename Done>
void await(const ompi_request_t& request, Done done) noexcept {
  const Waiting for_messages{{}};
  std::unique_lock hold{waiters_mutex};
  if (has_poller) {
    Sleeper self;
    self.request = &request;
    sleepers.push_back(self);
    ++sleeping;
    self.wakeup.wait(hold, [&] { return done() || !has_poller; });
    --sleeping;
  }
  if (!done()) {
    has_poller = is_poller = true;
    hold.unlock();
    while (!done()) {
      Stack::worker().wait_meter().enter();
      opal_progress();
    }
    hold.lock();
    has_poller = is_poller = false;
  }
  if (!has_poller && !sleepers.empty()) sleepers.front()->wakeup.notify_one();
}

bool has_failed(const ompi_request_t* request) noexcept {
  if (!is_complete(*request)) return false;
  after_wait();
  return request->req_status.MPI_ERROR != MPI_SUCCESS;
}

// With threads, Open MPI's own wait for all never returns if a request had failed before it.
int end_wait_for_all(std::span<ompi_request_t*> requests, ompi_status_public_t* statuses) noexcept {
  for (std::size_t i = 0; i < requests.size(); ++i) {
    ompi_status_public_t* const status = statuses != nullptr ? &statuses[i] : nullptr;
    const int error =
        is_complete(*requests[i]) ? stock_waits.req_wait(&requests[i], status) : MPI_ERR_PENDING;
    if (status != nullptr) status->MPI_ERROR = error;
  }
  return MPI_ERR_IN_STATUS;
}

}  // namespace

void await_requests(std::span<ompi_request_t* const> requests) noexcept {
  if (!opal_using_threads() || is_poller) return;
  unsigned seen = failures;
  if (std::ranges::any_of(requests, has_failed)) return;
  // The last is the likeliest to end last.
  for (std::size_t left = requests.size(); left != 0; --left) {
    const ompi_request_t& request = *requests[left - 1];
    while (request.req_type == OMPI_REQUEST_PML && !is_complete(request)) {
      await(request, [&] { return is_complete(request) || failures != seen; });
      const unsigned before = std::exchange(seen, failures);
      if (seen != before && std::ranges::any_of(requests, has_failed)) return;
    }
  }
}

void await_completion(const ompi_request_t& request) noexcept {
  if (!is_poller && !is_complete(request)) await(request, [&] { return is_complete(request); });
}

void wake_waiters(const ompi_request_t& request, bool failed) noexcept {
  if (failed) ++failures;
  // Open MPI has completed it with an atomic exchange. This one orders that before the look.
  if (sleeping.fetch_add(0) == 0) return;
  const std::lock_guard hold{waiters_mutex};
  for (Sleeper& sleeper : sleepers) {
    if (failed || sleeper.request == &request) sleeper.wakeup.notify_one();
  }
}

void watch_waits() noexcept {
  stock_waits = ompi_request_functions;
  ompi_request_functions.req_wait = [](ompi_request_t** request, ompi_status_public_t* status) {
    const auto during = Stack::worker().in_call();
    const Waiting waiting{{request, 1}};
    await_requests({request, 1});
    return stock_waits.req_wait(request, status);
  };
  ompi_request_functions.req_wait_all = [](std::size_t count, ompi_request_t** requests,
                                           ompi_status_public_t* statuses) {
    const auto during = Stack::worker().in_call();
    const Waiting waiting{{requests, count}};
    await_requests({requests, count});
    if (opal_using_threads() && std::any_of(requests, requests + count, has_failed)) {
      return end_wait_for_all({requests, count}, statuses);
    }
    return stock_waits.req_wait_all(count, requests, statuses);
  };
}

}  // namespace roceway::mca
