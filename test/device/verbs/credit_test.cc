// Credit in receive buffers, between queue pairs that are only counts.
#include "device/verbs/credit.h"

#include <gtest/gtest.h>

#include <deque>
#include <random>

#include "test/sim/support.h"

namespace roceway::verbs {
namespace {

constexpr std::uint32_t kLeast = 16;

// A receive queue, whose owner takes its time to post a used buffer again.
struct Queue {
  Credit::Pool pool;
  std::uint32_t empty = 0;   // Buffers that the NIC can still fill.
  std::uint32_t filled = 0;  // Filled and not polled, so that the owner takes them for posted.
  std::uint32_t held = 0;

  [[nodiscard]] std::uint32_t posted() const { return empty + filled; }
};

struct End {
  explicit End(Queue& its_queue) : queue{its_queue}, credit{queue.pool, kLeast} {
    queue.empty += kLeast;
  }

  void transmit() {
    credit.spend(1);
    peer->arrived.push_back(credit.grant(queue.posted()));
    ASSERT_NE(peer->queue.empty, 0U) << "an RNR NAK";
    --peer->queue.empty;
    ++peer->queue.filled;
  }
  void send() {
    for (; to_send != 0 && credit.for_requests() != 0; --to_send) transmit();
  }
  void poll() {
    for (; !arrived.empty(); arrived.pop_front()) {
      credit.on_receive(arrived.front());
      --queue.filled;
      ++queue.held;
    }
  }
  void grant() {
    if (credit.is_owed()) credit.resize_window();
    if (!credit.is_owed() || !credit.may_grant_alone(queue.posted())) return;
    transmit();
    ++grants;
  }
  void repost() { queue.empty += std::exchange(queue.held, 0); }
  void take_turn() {
    poll();
    repost();
    send();
    grant();
  }

  Queue& queue;
  Credit credit;
  End* peer = nullptr;
  std::deque<std::uint32_t> arrived;  // The grant that each message bears.
  unsigned to_send = 0;
  unsigned grants = 0;
};

// Each peer has a queue of its own, and the hub one for all of them.
struct Star {
  Star(std::size_t peers, std::uint32_t spare) {
    for (std::size_t i = 0; i <= peers; ++i) queues.push_back({{.spare = spare}, spare});
    for (std::size_t i = 1; i <= peers; ++i) {
      End& at_hub = ends.emplace_back(queues.front());
      End& at_peer = ends.emplace_back(queues[i]);
      at_hub.peer = &at_peer;
      at_peer.peer = &at_hub;
    }
  }
  void take_turns(int rounds) {
    for (int round = 0; round < rounds; ++round) std::ranges::for_each(ends, &End::take_turn);
  }

  std::deque<Queue> queues;
  std::deque<End> ends;
};

TEST(ReceiveCredit, NoMessageLacksABufferAndNoneWaitsForEver) {
  sim::for_seeds(40, [](std::uint64_t seed) {
    std::mt19937_64 random{seed};
    Star star{1 + random() % 40, seed % 2 == 0 ? 256U : 16U};
    for (int step = 0; step < 5000; ++step) {
      End& end = star.ends[random() % star.ends.size()];
      if (random() % 50 == 0) end.to_send += random() % 200;
      constexpr std::array kSteps{&End::send, &End::poll, &End::grant, &End::repost};
      (end.*kSteps[random() % kSteps.size()])();
    }
    star.take_turns(1000);
    for (const End& end : star.ends) EXPECT_TRUE(end.to_send == 0 && end.arrived.empty());
  });
}

TEST(ReceiveCredit, RepliesBringAllThatAPingPongNeeds) {
  Star star{1, 256};
  for (int trip = 0; trip < 1000; ++trip) {
    for (End& end : star.ends) {
      end.to_send = 1;
      end.take_turn();
      ASSERT_EQ(end.to_send, 0U);
    }
  }
  EXPECT_EQ(star.ends[0].grants + star.ends[1].grants, 0U);
}

TEST(ReceiveCredit, ALoneSenderIsLentSpareBuffers) {
  Star star{1, 256};
  star.ends[1].to_send = 1000;
  star.take_turns(10);
  EXPECT_EQ(star.ends[1].to_send, 0U);
}

}  // namespace
}  // namespace roceway::verbs
