// The target's side of a window's locks: it grants them to the ranks that ask.
#pragma once

#include <vector>

#include "protocol/rma/sync/fair_lock.h"
#include "protocol/rma/waiter.h"

namespace roceway::protocol::rma {

// Each rank serves the lock of its own memory, and rank 0 also that of the whole window, which it
// grants as a lease. See Locks for the origin's side. Callers of this class hold the worker's lock.
class LockServer {
 public:
  LockServer(Group& group, Waiter& waiter) noexcept : group_{group}, waiter_{waiter} {}

  // Returns false if the message is not one for a server, or releases a lock that is not held.
  [[nodiscard]] bool on_control(Member& from, const WindowControl& control);
  // Has the next sweep check on the holders of a contended lock. A rank that waits does not know
  // who holds its lock, and would wait for a dead holder for ever.
  void watch_holders() noexcept;

 private:
  void grant_to(int rank);
  void lease_to(int rank);
  void recall_if_contended();

  Group& group_;
  Waiter& waiter_;
  FairLock own_;
  FairLock whole_;
  std::vector<int> to_recall_;  // The holders of `whole_` whose leases have not been recalled.
};

}  // namespace roceway::protocol::rma
