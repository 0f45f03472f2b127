#include "mca/pml/progress.h"

#include "mca/coll/request.h"
#include "mca/common/stack.h"
#include "mca/monitor/waiting.h"
#include "mca/pml/receive.h"
#include "mca/pml/send.h"

namespace roceway::mca {

namespace {

bool is_test_poll = false;  // The next poll is. It is never set while there are several threads.
ompi_request_fns_t stock_functions;

class InTest {
 public:
  InTest() noexcept {
    set(true);
    Stack::worker().count_test();
  }
  InTest(const InTest&) = delete;
  InTest& operator=(const InTest&) = delete;
  ~InTest() { set(false); }

 private:
  static void set(bool value) noexcept {
    if (!opal_using_threads()) is_test_poll = value;
  }
};

template <auto Function, typename... Arguments>
int test(Arguments... arguments) {
  const InTest in_test;
  const auto during = Stack::worker().in_brief_call();
  return (stock_functions.*Function)(arguments...);
}

template <auto Function, typename... Arguments>
int wait(std::size_t count, ompi_request_t** requests, Arguments... arguments) {
  const auto during = Stack::worker().in_call();
  const Waiting waiting{{requests, count}};
  return (stock_functions.*Function)(count, requests, arguments...);
}

}  // namespace

void progress_for_test() noexcept {
  const InTest in_test;
  const auto during = Stack::worker().in_brief_call();
  opal_progress();
}

void watch_tests() noexcept {
  stock_functions = ompi_request_functions;
  ompi_request_functions.req_test = test<&ompi_request_fns_t::req_test>;
  ompi_request_functions.req_test_any = test<&ompi_request_fns_t::req_test_any>;
  ompi_request_functions.req_test_all = test<&ompi_request_fns_t::req_test_all>;
  ompi_request_functions.req_test_some = test<&ompi_request_fns_t::req_test_some>;
  ompi_request_functions.req_wait_any = wait<&ompi_request_fns_t::req_wait_any>;
  ompi_request_functions.req_wait_some = wait<&ompi_request_fns_t::req_wait_some>;
}

void stop_watching_tests() noexcept { ompi_request_functions = stock_functions; }

int progress() noexcept {
  Waiting::on_poll();
  List<protocol::Request> finished;
  protocol::Worker& worker = Stack::worker();
  unsigned events = is_test_poll && std::exchange(is_test_poll, false) ? worker.glance(finished)
                                                                       : worker.progress(finished);
  for (; protocol::Request* const request = finished.pop_front(); ++events) {
    if (std::exchange(request->bare, false)) continue;  // Its blocking call sees that.
    if (request->is_series) {
      static_cast<CollectiveRequest*>(request)->complete(false);
    } else if (request->is_send) {
      static_cast<SendRequest*>(static_cast<protocol::Send*>(request))->on_finished(false);
    } else {
      static_cast<ReceiveRequest*>(static_cast<protocol::Receive*>(request))->on_finished(false);
    }
  }
  return static_cast<int>(events);
}

}  // namespace roceway::mca
