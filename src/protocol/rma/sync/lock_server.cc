#include "protocol/rma/sync/lock_server.h"

namespace roceway::protocol::rma {

using What = WindowControl::What;

// A rank that has to wait is watched, which keeps the sweeps going while this rank computes.
bool LockServer::on_control(Member& from, const WindowControl& control) {
  switch (control.what) {
    case What::kLock:
      if (own_.request(from.rank, control.mode)) {
        grant_to(from.rank);
      } else {
        waiter_.watch(from);
      }
      return true;
    case What::kUnlock:
      if (!own_.held()) return false;
      from.granted_locks.on_released();
      own_.release([this](int next) { grant_to(next); });
      return true;
    case What::kAskLease:
      if (whole_.request(from.rank, control.mode, control.urgent != 0)) {
        lease_to(from.rank);
      } else {
        waiter_.watch(from);
      }
      recall_if_contended();
      return true;
    case What::kUrgeLease:
      if (whole_.urge(from.rank)) lease_to(from.rank);
      recall_if_contended();
      return true;
    case What::kReturnLease:
      if (!whole_.held()) return false;
      from.granted_locks.on_released();
      whole_.release([this](int next) { lease_to(next); });
      if (!whole_.held()) to_recall_.clear();
      recall_if_contended();
      return true;
    default:
      return false;
  }
}

void LockServer::watch_holders() noexcept {
  if (!own_.contended() && !whole_.contended()) return;
  for (const Member* const member : group_.known()) {
    if (member->granted_locks.any()) waiter_.watch(*member);
  }
}

void LockServer::grant_to(int rank) {
  Member& holder = *group_.find(rank);
  holder.granted_locks.on_granted();
  group_.post(holder, {.what = What::kLocked});
}

void LockServer::lease_to(int rank) {
  Member& holder = *group_.find(rank);
  holder.granted_locks.on_granted();
  group_.post(holder, {.what = What::kLease, .mode = whole_.mode()});
  to_recall_.push_back(rank);
}

void LockServer::recall_if_contended() {
  if (!whole_.contended()) return;
  for (const int rank : to_recall_) group_.post(*group_.find(rank), {.what = What::kRecallLease});
  to_recall_.clear();
}

}  // namespace roceway::protocol::rma
