// RC queue pairs go to the peers that are busy now.
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>

#include "endpoint/active_state.h"
#include "test/endpoint/node.h"

namespace roceway::endpoint {
namespace {

// A hub with permits for four of its peers, each with a socket of its own as on a plain host.
class RcQuota : public testing::Test {
 protected:
  static constexpr std::size_t kPermits = 4;

  RcQuota() {
    hub_.host.settings.rc_peers = kPermits;
    for (int i = 0; i < 12; ++i) peers_.emplace_back(net_.add_host());
  }

  void all_to_all() {
    for (Node& peer : peers_) {
      for (int part = 0; part < 3; ++part) {
        ASSERT_TRUE(hub_.send(hub_.to(peer), sim::pattern(45'000, 1)));
        ASSERT_TRUE(peer.send(peer.to(hub_), sim::pattern(45'000, 2)));
      }
    }
    net_.run_for(200ms);
  }
  // Each pair's first node sends 400 numbered messages a second, which must arrive in order.
  void talk(const std::vector<std::pair<Node*, Node*>>& pairs, Duration time) {
    for (const Instant end = net_.now() + time; net_.now() < end;) {
      for (const auto& [from, to] : pairs) {
        to->messages.clear();
        std::vector<sim::Data> sent;
        for (int i = 0; i < 8; ++i) {
          ASSERT_TRUE(from->send(from->to(*to), sent.emplace_back(sim::pattern(8, ++salt_))));
        }
        ASSERT_TRUE(net_.run_until([&, to = to] { return to->messages == sent; }, 10ms));
      }
      net_.run_for(20ms);
    }
  }
  [[nodiscard]] static bool has_rc(Node& from, const Node& to) {
    Connection& connection = from.to(to);
    return !connection.inactive() && connection.active_state().send_queue().primary() != nullptr;
  }
  [[nodiscard]] std::size_t peers_on_rc() {
    return std::ranges::count_if(peers_, [&](Node& peer) { return has_rc(peer, hub_); });
  }
  [[nodiscard]] std::uint64_t evictions() const { return hub_.host.counters.rc_evictions.value(); }

  sim::Network net_{{.mtu = 1408, .socket_capacity = 425'984}};
  Node hub_{net_.add_host()};
  std::deque<Node> peers_;
  std::uint64_t salt_ = 0;
};

TEST_F(RcQuota, AnEarlyAllToAllDoesNotShutTheTrueNeighboursOut) {
  all_to_all();
  Node& left = peers_[10];
  Node& right = peers_[11];
  ASSERT_EQ(peers_on_rc(), kPermits);
  ASSERT_FALSE(has_rc(hub_, left) || has_rc(hub_, right));
  // The hub asks for one queue pair, and is asked for the other.
  talk({{&hub_, &left}, {&right, &hub_}}, 6s);
  EXPECT_TRUE(has_rc(hub_, left) && has_rc(right, hub_));
  EXPECT_EQ(evictions(), 2U);
  EXPECT_EQ(peers_on_rc(), kPermits);
}

TEST_F(RcQuota, TheirSocketRoomIsUsedAgainAndAnEvictedPeerSleeps) {
  for (Node& peer : peers_) {
    talk({{&hub_, &peer}}, 2s);
    ASSERT_TRUE(has_rc(hub_, peer));
  }
  // A newcomer's queue pair is made while the one that it displaces is still being closed.
  EXPECT_LE(hub_.host.queues, kPermits + 1);
  net_.run_for(3s);
  const auto is_inactive = [&](Node& peer) {
    return hub_.to(peer).inactive() && peer.to(hub_).inactive();
  };
  EXPECT_EQ(std::ranges::count_if(peers_, is_inactive),
            std::ssize(peers_) - std::ptrdiff_t{kPermits});
  talk({{&peers_.front(), &hub_}}, 3s);
  EXPECT_TRUE(has_rc(peers_.front(), hub_));
}

TEST_F(RcQuota, BusyPeersKeepTheirsWhicheverEndSends) {
  std::vector<std::pair<Node*, Node*>> pairs;
  for (std::size_t i = 0; i < 2 * kPermits; i += 2) {
    pairs.emplace_back(&hub_, &peers_[i]);
    pairs.emplace_back(&peers_[i + 1], &hub_);
  }
  talk(pairs, 5s);
  EXPECT_EQ(hub_.host.counters.rc_connections.value(), kPermits);
  EXPECT_EQ(evictions(), 0U);
}

TEST_F(RcQuota, AllToAllsNowAndThenMoveNone) {
  for (int i = 0; i < 4; ++i) {
    all_to_all();
    net_.run_for(3s);
  }
  EXPECT_EQ(hub_.host.counters.rc_connections.value(), kPermits);
  EXPECT_EQ(evictions(), 0U);
}

}  // namespace
}  // namespace roceway::endpoint
