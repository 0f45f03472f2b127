#include "protocol/eager/credit_manager.h"

#include <utility>

namespace roceway::protocol {

using record::Kind;

std::size_t CreditManager::lend(Peer& peer, std::size_t cost) {
  GrantedCredit& granted = peer.granted;
  const std::size_t more = peer.liveness.said_goodbye() ? 0 : granted.borrow(pool_, cost);
  if (more != 0 && granted.join_borrowers()) borrowers_.push_back(&peer);
  return more;
}

void CreditManager::grant(Peer& peer, std::size_t more, bool is_asked) {
  GrantedCredit& granted = peer.granted;
  const bool was_deferred = granted.take_deferred_answer();
  const bool answers = is_asked || was_deferred;
  if (peer.liveness.said_goodbye() && !answers) return;
  const std::size_t credit = peer.liveness.said_goodbye() ? 0 : more + granted.repay();
  outbox_.add_control(peer, {.kind = Kind::kCredit, .index = answers, .size = credit});
}

void CreditManager::on_request(Peer& peer, std::size_t cost) {
  GrantedCredit& granted = peer.granted;
  const std::size_t more = lend(peer, cost);
  if (more != 0 || granted.account().owed >= cost || !peer.receiving.has_unexpected()) {
    grant(peer, more, true);
    return;
  }
  if (!granted.is_on_deferred_list()) deferred_.push_back({&peer});
  granted.defer_answer();
}

void CreditManager::answer_unless_receiving() {
  if (std::exchange(is_receiving_, false)) return;
  for (const DeferredRequest& request : deferred_) {
    Peer& peer = *request.peer;
    if (peer.granted.is_deferred()) grant(peer, 0);
    peer.granted.leave_deferred_list();
  }
  deferred_.clear();
}

void CreditManager::on_starved(Peer& peer, std::size_t cost) {
  if (const std::size_t more = lend(peer, cost)) grant(peer, more);
}

bool CreditManager::on_returned(Peer& peer, std::size_t credit) noexcept {
  GrantedCredit& granted = peer.granted;
  if (!granted.end_recall()) return false;
  if (peer.liveness.said_goodbye()) return true;  // close() takes back all of its window.
  if (credit > granted.account().window - first_credit(peer)) return false;
  granted.on_returned(pool_, credit);
  return true;
}

void CreditManager::sweep() {
  for (auto& [peer, serial_at_sweep] : deferred_) {
    const GrantedCredit& granted = peer->granted;
    const std::uint32_t serial = peer->receiving.next_serial();
    if (granted.is_deferred() && serial_at_sweep == serial) grant(*peer, 0);
    serial_at_sweep = granted.is_deferred() ? std::optional{serial} : std::nullopt;
  }
  std::size_t shortfall = pool_.shortfall();
  std::erase_if(borrowers_, [&](Peer* peer) {
    GrantedCredit& granted = peer->granted;
    const Account& account = granted.account();
    const std::size_t kept = std::max(first_credit(*peer), 2 * granted.take_use());
    if (shortfall != 0 && account.window > kept && !granted.is_recalled() &&
        !peer->liveness.said_goodbye()) {
      const std::size_t unused = account.window - kept;
      shortfall -= std::min(shortfall, unused);
      recall(*peer, unused);
    }
    return granted.leave_borrowers_if_repaid(first_credit(*peer));
  });
}

void CreditManager::recall(Peer& peer, std::size_t credit) {
  if (const std::size_t rest = peer.granted.recall(pool_, credit)) {
    outbox_.add_control(peer, {.kind = Kind::kRecallCredit, .size = rest});
  }
}

}  // namespace roceway::protocol
