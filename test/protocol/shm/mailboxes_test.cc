// Both ends of a mailbox, in one process.
#include "protocol/shm/mailboxes.h"

#include <gtest/gtest.h>

#include "test/sim/support.h"

namespace roceway::protocol {
namespace {

using Tags = std::vector<std::int32_t>;

class Mailbox : public testing::Test {
 protected:
  void SetUp() override {
    connect_receiver(true);
    offer = at_receiver.offer(sender, random).value();
  }
  void connect_receiver(bool local) {
    Endpoints endpoints;
    endpoints.local = local;
    receiver.on_connected(std::move(endpoints));
  }
  [[nodiscard]] bool post(std::int32_t tag, std::size_t size = 8) {
    return at_sender.try_post(receiver, {0, 0, tag}, sim::pattern(size, tag));
  }
  Tags collect() {
    Tags tags;
    at_receiver.collect(sender, [&](const Mailboxes::Slot& slot) {
      tags.push_back(slot.envelope.tag);
      EXPECT_TRUE(std::ranges::equal(Bytes{slot.payload}.first(slot.size),
                                     sim::pattern(slot.size, tags.back())));
    });
    return tags;
  }

  std::string host = "h1";
  SystemRandom random;
  Peer sender{make_name(0, 0), host};
  Peer receiver{make_name(0, 1), host};
  Mailboxes at_sender;
  Mailboxes at_receiver;
  record::Control offer{};
};

TEST_F(Mailbox, OfAPeerThatHasEndedServesTheNextAsNew) {
  for (std::int32_t round = 0; round < 300; ++round) {
    ASSERT_TRUE(at_sender.on_offer(receiver, offer));
    EXPECT_EQ(collect(), Tags{});
    ASSERT_TRUE(post(round));
    EXPECT_EQ(collect(), Tags{round});
    at_sender.release(receiver);
    at_receiver.release(sender);
    EXPECT_FALSE(post(round));
    EXPECT_TRUE(at_receiver.senders().empty());
    offer = at_receiver.offer(sender, random).value();
  }
}

TEST_F(Mailbox, TakesWhatFitsAndRefusesTheRestUntilThereIsRoom) {
  ASSERT_TRUE(at_sender.on_offer(receiver, offer));
  EXPECT_FALSE(post(0, 109));
  for (std::int32_t round = 0; round < 3; ++round) {
    Tags posted;
    for (std::int32_t size = 45 * round % 64; posted.size() < 1000; size = (size + 1) % 109) {
      if (!post(size, size)) break;
      posted.push_back(size);
    }
    EXPECT_EQ(posted.size(), 64U);
    EXPECT_EQ(collect(), posted);
  }
}

TEST_F(Mailbox, ASlotWaitsForTheActiveMessagesThatWentBeforeIt) {
  ASSERT_TRUE(at_sender.on_offer(receiver, offer));
  for (int count = 0; count < UINT16_MAX; ++count) {
    receiver.output.on_message_sent();
    sender.arrivals.on_message();
  }
  ASSERT_TRUE(post(1));
  receiver.output.on_message_sent();
  receiver.output.on_message_sent();
  ASSERT_TRUE(post(2) && post(3));
  EXPECT_EQ(collect(), Tags{1});
  sender.arrivals.on_message();
  EXPECT_EQ(collect(), Tags{});
  sender.arrivals.on_message();
  EXPECT_EQ(collect(), (Tags{2, 3}));
}

TEST_F(Mailbox, IsNotUsedIfTheOfferNamesOtherMemory) {
  ++offer.size;
  EXPECT_TRUE(at_sender.on_offer(receiver, offer));
  EXPECT_FALSE(post(1));
}

TEST_F(Mailbox, IsNotTakenFromAnotherHost) {
  connect_receiver(false);
  EXPECT_TRUE(at_sender.on_offer(receiver, offer));
  EXPECT_FALSE(post(1));
}

TEST_F(Mailbox, ThereAreOnlySoMany) {
  std::deque<Peer> others;
  for (std::uint32_t rank = 2; rank < 50; ++rank) {
    EXPECT_EQ(at_receiver.offer(others.emplace_back(make_name(0, rank), host), random).has_value(),
              rank <= 32);
  }
  offer.index = 32;
  EXPECT_FALSE(at_sender.on_offer(receiver, offer));
}

}  // namespace
}  // namespace roceway::protocol
