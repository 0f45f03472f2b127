#include "protocol/rma/access.h"

#include <cassert>

#include "protocol/rma/peer_queues.h"

namespace roceway::protocol::rma {

Access& Accesses::open(AccessParams&& params, Backlog& backlog, LocalCompletion* completion) {
  Access& access = *pool_.make(std::move(params));
  access.serial = ++last_serial_;
  access.backlog = &backlog;
  access.completion = completion;
  access.borrows = true;
  const auto enter = [&access](auto& open) {
    open.list.push_back(access);
    ++open.count;
    ++open.borrowing;
  };
  enter(backlog);
  enter(backlog.window);
  backlog.queues.peer().liveness.add_receive();

  if (const std::size_t size = access.operand.size(); size != 0 && size <= Access::kLargestCopy) {
    access.operand.gather({access.copy.data(), size});
    access.operand = {address_of(access.copy.data()), size};
    if (!access.fetches) give_back(access);
  }
  return access;
}

void Accesses::give_back(Access& access) noexcept {
  if (!std::exchange(access.borrows, false)) return;
  access.end_staging();
  --access.backlog->borrowing;
  --access.backlog->window.borrowing;
  if (access.completion != nullptr) hand_back(*access.completion);
}

void Accesses::close(Access& access) noexcept {
  give_back(access);
  Backlog& backlog = *access.backlog;
  assert(backlog.count != 0 && backlog.window.count != 0);
  --backlog.count;
  --backlog.window.count;
  backlog.queues.peer().liveness.remove_receive();
  pool_.destroy(&access);
  send_owed(backlog);
}

void Accesses::send_after(Backlog& backlog, const WindowControl& control) {
  backlog.owed.push_back({last_serial_, control});
  send_owed(backlog);
}

void Accesses::send_owed(Backlog& backlog) noexcept {
  for (Ring<Backlog::Owed>& owed = backlog.owed;
       !owed.empty() && backlog.done_up_to(owed.front().serial); owed.pop_front()) {
    backlog.queues.add(owed.front().control);
  }
}

}  // namespace roceway::protocol::rma
