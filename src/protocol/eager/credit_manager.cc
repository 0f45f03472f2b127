#include "protocol/eager/credit_manager.h"

#include <utility>

namespace roceway::protocol {

using record::Kind;

std::size_t CreditManager::lend(Peer& peer, std::size_t cost) {
  const std::size_t more = peer.said_goodbye ? 0 : pool_.lend(peer.account, cost);
  if (more != 0 && !peer.borrows) {
    peer.borrows = true;
    borrowers_.push_back(&peer);
  }
  return more;
}

void CreditManager::grant(Peer& peer, std::size_t more) {
  const bool answers = peer.asks;
  peer.asks = false;
  if (peer.said_goodbye && !answers) return;
  const std::size_t credit = peer.said_goodbye ? 0 : more + peer.account.repay();
  outbox_.add_control(peer, {.kind = Kind::kCredit, .index = answers, .size = credit});
}

void CreditManager::on_request(Peer& peer, std::size_t cost) {
  peer.asks = true;
  const std::size_t more = lend(peer, cost);
  if (more != 0 || peer.account.owed >= cost || peer.unexpected == 0) return grant(peer, more);
  if (!peer.among_askers) deferred_.push_back({&peer});
  peer.among_askers = true;
}

void CreditManager::answer_unless_receiving() {
  if (std::exchange(is_receiving_, false)) return;
  for (const DeferredRequest& deferred : deferred_) {
    deferred.peer->among_askers = false;
    if (deferred.peer->asks) grant(*deferred.peer, 0);
  }
  deferred_.clear();
}

void CreditManager::on_starved(Peer& peer, std::size_t cost) {
  if (const std::size_t more = lend(peer, cost)) grant(peer, more);
}

bool CreditManager::on_returned(Peer& peer, std::size_t credit) noexcept {
  if (!peer.recalled) return false;
  peer.recalled = false;
  if (peer.said_goodbye) return true;  // All of its window comes back.
  if (credit > peer.account.window - first_credit(peer)) return false;
  pool_.take_back(peer.account, credit);
  return true;
}

void CreditManager::sweep() {
  for (auto& [peer, headers_at_sweep] : deferred_) {
    if (peer->asks && headers_at_sweep == peer->headers_received) grant(*peer, 0);
    headers_at_sweep = peer->asks ? std::optional{peer->headers_received} : std::nullopt;
  }
  std::size_t shortfall = pool_.shortfall();
  std::erase_if(borrowers_, [&](Peer* peer) {
    Account& account = peer->account;
    const std::size_t kept = std::max(first_credit(*peer), 2 * account.take_use());
    if (shortfall != 0 && account.window > kept && !peer->recalled && !peer->said_goodbye) {
      const std::size_t unused = account.window - kept;
      shortfall -= std::min(shortfall, unused);
      recall(*peer, unused);
    }
    peer->borrows = account.window > first_credit(*peer);
    return !peer->borrows;
  });
}

void CreditManager::recall(Peer& peer, std::size_t credit) {
  // What is owed needs no message.
  Account& account = peer.account;
  const auto at_hand = static_cast<std::uint32_t>(std::min<std::size_t>(credit, account.owed));
  account.owed -= at_hand;
  account.repaid += at_hand;
  pool_.take_back(account, at_hand);
  if (at_hand == credit) return;
  peer.recalled = true;
  outbox_.add_control(peer, {.kind = Kind::kRecallCredit, .size = credit - at_hand});
}

}  // namespace roceway::protocol
