#include "mca/pml/progress.h"

#include "mca/coll/request.h"
#include "mca/common/stack.h"
#include "mca/monitor/waiting.h"
#include "mca/pml/receive.h"
#include "mca/pml/send.h"

namespace roceway::mca {

void progress_for_test() noexcept {
  const InTest in_test;
  const auto during = Stack::worker().in_brief_call();
  opal_progress();
}

int progress() noexcept {
  Waiting::on_poll();
  List<protocol::Request> finished;
  protocol::Worker& worker = Stack::worker();
  unsigned events =
      InTest::take_poll() ? worker.test_progress(finished) : worker.progress(finished);
  for (; protocol::Request* const request = finished.pop_front(); ++events) {
    // A request whose caller polls the flag has no Open MPI request to complete.
    if (std::exchange(request->caller_polls, false)) continue;
    if (request->kind == protocol::RequestKind::kSeries) {
      static_cast<CollectiveRequest*>(request)->complete(false);
    } else if (request->kind == protocol::RequestKind::kSend) {
      static_cast<SendRequest*>(static_cast<protocol::Send*>(request))->on_finished(false);
    } else {
      static_cast<ReceiveRequest*>(static_cast<protocol::Receive*>(request))->on_finished(false);
    }
  }
  return static_cast<int>(events);
}

}  // namespace roceway::mca
