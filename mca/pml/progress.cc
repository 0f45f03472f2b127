#include "mca/pml/progress.h"

#include "mca/common/stack.h"
#include "mca/pml/receive.h"
#include "mca/pml/send.h"

namespace roceway::mca {

int progress() noexcept {
  List<protocol::Request> finished;
  unsigned events = Stack::worker().progress(finished);
  for (; protocol::Request* const request = finished.pop_front(); ++events) {
    if (std::exchange(request->bare, false)) continue;  // Its blocking call sees that.
    if (request->is_send) {
      static_cast<SendRequest*>(static_cast<protocol::Send*>(request))->on_finished(false);
    } else {
      static_cast<ReceiveRequest*>(static_cast<protocol::Receive*>(request))->on_finished(false);
    }
  }
  return static_cast<int>(events);
}

}  // namespace roceway::mca
