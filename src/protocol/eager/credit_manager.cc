#include "protocol/eager/credit_manager.h"

#include <utility>

namespace roceway::protocol {

using record::Kind;
using Answer = GrantedCredit::Answer;

std::size_t CreditManager::lend(Peer& peer, std::size_t cost) {
  GrantedCredit& granted = peer.granted;
  const std::size_t more = peer.liveness.said_goodbye() ? 0 : pool_.lend(granted.account, cost);
  if (more != 0 && !granted.is_borrower) {
    granted.is_borrower = true;
    borrowers_.push_back(&peer);
  }
  return more;
}

void CreditManager::grant(Peer& peer, std::size_t more, bool is_asked) {
  GrantedCredit& granted = peer.granted;
  const bool was_deferred = granted.answer == Answer::kDeferred;
  if (was_deferred) granted.answer = Answer::kSent;
  const bool answers = is_asked || was_deferred;
  if (peer.liveness.said_goodbye() && !answers) return;
  const std::size_t credit = peer.liveness.said_goodbye() ? 0 : more + granted.account.repay();
  outbox_.add_control(peer, {.kind = Kind::kCredit, .index = answers, .size = credit});
}

void CreditManager::on_request(Peer& peer, std::size_t cost) {
  GrantedCredit& granted = peer.granted;
  const std::size_t more = lend(peer, cost);
  if (more != 0 || granted.account.owed >= cost || peer.receiving.unexpected == 0) {
    grant(peer, more, true);
    return;
  }
  if (granted.answer == Answer::kNone) deferred_.push_back({&peer});
  granted.answer = Answer::kDeferred;
}

void CreditManager::answer_unless_receiving() {
  if (std::exchange(is_receiving_, false)) return;
  for (const DeferredRequest& request : deferred_) {
    Peer& peer = *request.peer;
    if (peer.granted.answer == Answer::kDeferred) grant(peer, 0);
    peer.granted.answer = Answer::kNone;
  }
  deferred_.clear();
}

void CreditManager::on_starved(Peer& peer, std::size_t cost) {
  if (const std::size_t more = lend(peer, cost)) grant(peer, more);
}

bool CreditManager::on_returned(Peer& peer, std::size_t credit) noexcept {
  GrantedCredit& granted = peer.granted;
  if (!std::exchange(granted.is_recalled, false)) return false;
  if (peer.liveness.said_goodbye()) return true;  // close() takes back all of its window.
  if (credit > granted.account.window - first_credit(peer)) return false;
  pool_.take_back(granted.account, credit);
  return true;
}

void CreditManager::sweep() {
  for (auto& [peer, serial_at_sweep] : deferred_) {
    const Answer& answer = peer->granted.answer;
    const std::uint32_t serial = peer->receiving.next_serial;
    if (answer == Answer::kDeferred && serial_at_sweep == serial) grant(*peer, 0);
    serial_at_sweep = answer == Answer::kDeferred ? std::optional{serial} : std::nullopt;
  }
  std::size_t shortfall = pool_.shortfall();
  std::erase_if(borrowers_, [&](Peer* peer) {
    GrantedCredit& granted = peer->granted;
    Account& account = granted.account;
    const std::size_t kept = std::max(first_credit(*peer), 2 * account.take_use());
    if (shortfall != 0 && account.window > kept && !granted.is_recalled &&
        !peer->liveness.said_goodbye()) {
      const std::size_t unused = account.window - kept;
      shortfall -= std::min(shortfall, unused);
      recall(*peer, unused);
    }
    granted.is_borrower = account.window > first_credit(*peer);
    return !granted.is_borrower;
  });
}

void CreditManager::recall(Peer& peer, std::size_t credit) {
  // Credit that is still owed to the peer can be taken back without a message.
  Account& account = peer.granted.account;
  const auto at_hand = static_cast<std::uint32_t>(std::min<std::size_t>(credit, account.owed));
  account.owed -= at_hand;
  account.repaid += at_hand;
  pool_.take_back(account, at_hand);
  if (at_hand == credit) return;
  peer.granted.is_recalled = true;
  outbox_.add_control(peer, {.kind = Kind::kRecallCredit, .size = credit - at_hand});
}

}  // namespace roceway::protocol
