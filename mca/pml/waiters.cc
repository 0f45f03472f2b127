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
// waiters_mutex guards `sleepers` and `has_poller`.
List<Sleeper> sleepers;
bool has_poller = false;

std::atomic<unsigned> sleeping{0};
std::atomic<unsigned> failures{0};
// The polling thread may run a callback that waits too, and must not then sleep.
thread_local bool is_poller = false;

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

}  // namespace

bool any_has_failed(std::span<ompi_request_t* const> requests) noexcept {
  return std::ranges::any_of(requests, has_failed);
}

void await_requests(std::span<ompi_request_t* const> requests) noexcept {
  if (!opal_using_threads() || is_poller) return;
  unsigned seen = failures;
  if (any_has_failed(requests)) return;
  // The last request is the likeliest to end last.
  for (std::size_t left = requests.size(); left != 0; --left) {
    const ompi_request_t& request = *requests[left - 1];
    while (request.req_type == OMPI_REQUEST_PML && !is_complete(request)) {
      await(request, [&] { return is_complete(request) || failures != seen; });
      const unsigned before = std::exchange(seen, failures);
      if (seen != before && any_has_failed(requests)) return;
    }
  }
}

void await_completion(const ompi_request_t& request) noexcept {
  if (!is_poller && !is_complete(request)) await(request, [&] { return is_complete(request); });
}

void wake_waiters(const ompi_request_t& request, bool failed) noexcept {
  if (failed) ++failures;
  // Open MPI has completed the request with an atomic exchange. The read-modify-write here orders
  // that exchange before the look at the sleepers.
  if (sleeping.fetch_add(0) == 0) return;
  const std::lock_guard hold{waiters_mutex};
  for (Sleeper& sleeper : sleepers) {
    if (failed || sleeper.request == &request) sleeper.wakeup.notify_one();
  }
}

}  // namespace roceway::mca
