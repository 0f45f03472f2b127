// Rings and the sockets that hand them over, with both ends in one process.
#include "protocol/shm/ring_iface.h"

#include <gtest/gtest.h>

#include <deque>
#include <random>
#include <thread>

#include "test/sim/support.h"

namespace roceway::protocol {
namespace {

struct RingRank {
  RingRank() { socket.open(random); }

  void take_datagrams() {
    EXPECT_TRUE(
        socket.poll({}, [this](const LocalSocket::Datagram& datagram, const Descriptor& file) {
          ++datagrams;
          return datagram.kind != LocalSocket::Kind::kRing || rings.on_ring(file);
        }));
  }

  SystemRandom random;
  SpareDescriptor spare;
  LocalSocket socket{spare};
  std::deque<sim::Data> received;
  int datagrams = 0;
  RingIface rings{socket,
                  {.on_message =
                       [](void* self, void* data, std::size_t size, unsigned /*flags*/) {
                         const auto* const start = static_cast<std::byte*>(data);
                         static_cast<RingRank*>(self)->received.emplace_back(start, start + size);
                         return UCS_OK;
                       },
                   .argument = this}};
};

bool send_on(const OwnedEndpoint& endpoint, sim::Data message) {
  const uct_iov_t piece{message.data(), message.size(), nullptr, 0, 1};
  return uct_ep_am_short_iov(endpoint.get(), 0, &piece, 1) == UCS_OK;
}

TEST(RingIface, DeliversMessagesOfAnySizeInOrderThroughARingThatFillsAndWraps) {
  for (std::uint32_t seed = 0; seed < 10; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    std::mt19937 random{seed};
    RingRank sender;
    RingRank receiver;
    const OwnedEndpoint endpoint = sender.rings.connect(receiver.socket.address());
    ASSERT_TRUE(endpoint);
    std::deque<sim::Data> sent;
    int refusals = 0;
    for (std::uint32_t i = 0; i < 500; ++i) {
      const std::size_t largest = random() % 2 == 0 ? 130 : MessageRing::kLargestMessage;
      sent.push_back(sim::pattern(i % 50 == 0 ? largest : random() % largest, i));
      for (; !send_on(endpoint, sent.back()); ++refusals) {
        receiver.take_datagrams();
        ASSERT_NE(receiver.rings.progress(), 0U);
      }
    }
    while (receiver.rings.progress() != 0) {
    }
    EXPECT_GT(refusals, 0);
    EXPECT_TRUE(receiver.received == sent);
  }
}

TEST(RingIface, WakesAnArmedReceiverOnce) {
  RingRank sender;
  RingRank receiver;
  const OwnedEndpoint endpoint = sender.rings.connect(receiver.socket.address());
  receiver.take_datagrams();
  ASSERT_TRUE(receiver.rings.arm());
  ASSERT_TRUE(send_on(endpoint, sim::pattern(8, 1)) && send_on(endpoint, sim::pattern(8, 2)));
  receiver.take_datagrams();
  EXPECT_EQ(receiver.datagrams, 2);  // The ring, and one wake-up.
  EXPECT_FALSE(receiver.rings.arm());
}

TEST(RingIface, AWatchedSocketIsPolledOnlyOnceADatagramHasCome) {
  RingRank sender;
  RingRank receiver;
  receiver.socket.watch();
  receiver.take_datagrams();
  const Instant later = Instant{} + 1s;
  EXPECT_FALSE(receiver.socket.poll_is_due(later));
  const OwnedEndpoint endpoint = sender.rings.connect(receiver.socket.address());
  for (int tries = 0; tries < 10'000 && !receiver.socket.poll_is_due(later); ++tries) {
    std::this_thread::sleep_for(1ms);
  }
  ASSERT_TRUE(receiver.socket.poll_is_due(later));
  receiver.take_datagrams();
  EXPECT_EQ(receiver.datagrams, 1);
}

TEST(RingIface, KeepsWhatASenderWroteBeforeItEnded) {
  RingRank receiver;
  LocalAddress address;
  {
    RingRank sender;
    address = sender.socket.address();
    ASSERT_TRUE(send_on(sender.rings.connect(receiver.socket.address()), sim::pattern(8, 1)));
    EXPECT_FALSE(receiver.socket.has_closed(address));
  }
  EXPECT_TRUE(receiver.socket.has_closed(address));
  EXPECT_FALSE(receiver.rings.connect(address));
  receiver.take_datagrams();
  receiver.rings.drop_finished();
  EXPECT_EQ(receiver.rings.progress(), 1U);
}

TEST(RingIface, HandsARingOverLaterIfTheSocketIsFull) {
  RingRank sender;
  RingRank receiver;
  const LocalAddress& to = receiver.socket.address();
  while (!sender.socket.has_unsent(to)) ASSERT_TRUE(sender.socket.post(to, {}));
  const OwnedEndpoint endpoint = sender.rings.connect(to);
  ASSERT_TRUE(endpoint && send_on(endpoint, sim::pattern(8, 1)));
  EXPECT_NE(uct_ep_flush(endpoint.get(), 0, nullptr), UCS_OK);
  for (int polls = 0; polls < 100; ++polls) {
    sender.take_datagrams();
    receiver.take_datagrams();
  }
  EXPECT_EQ(uct_ep_flush(endpoint.get(), 0, nullptr), UCS_OK);
  EXPECT_EQ(receiver.rings.progress(), 1U);
}

TEST(RingIface, DropsARingThatComesWithoutTheSecret) {
  RingRank stranger;
  RingRank receiver;
  LocalAddress guess = receiver.socket.address();
  ++guess.secret;
  const OwnedEndpoint endpoint = stranger.rings.connect(guess);
  ASSERT_TRUE(endpoint && send_on(endpoint, sim::pattern(8, 1)));
  receiver.take_datagrams();
  EXPECT_EQ(receiver.datagrams, 0);
  EXPECT_EQ(receiver.rings.progress(), 0U);
}

}  // namespace
}  // namespace roceway::protocol
