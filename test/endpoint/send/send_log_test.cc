#include "endpoint/send/send_log.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <random>

#include "test/sim/network.h"
#include "test/sim/support.h"

namespace roceway::endpoint {
namespace {

// A log beside a plain model of it.
class SendLogTest : public testing::Test {
 protected:
  void append(std::size_t size, bool in_own_buffer) {
    const sim::Data& data = model_.emplace_back(sim::pattern(size, ++appended_));
    std::byte* const place =
        in_own_buffer ? log_.append(*buffers_.large.take(), size) : log_.append(size);
    EXPECT_EQ(address_of(place) % 8, 0U);
    copy_bytes(place, data);
  }
  // Other messages of the connection take numbers too.
  void start(std::uint32_t skipped) {
    EXPECT_TRUE(std::ranges::equal(log_.next(), model_[numbers_.size()]));
    next_number_ += skipped;
    log_.on_started(numbers_.emplace_back(next_number_++));
  }
  void release(std::uint32_t delivered) {
    log_.release(delivered);
    for (; !numbers_.empty() && ahead_of(numbers_.front(), delivered) > 0; numbers_.pop_front()) {
      model_.pop_front();
    }
  }
  [[nodiscard]] std::size_t buffers_held() const {
    return buffers_.small.in_use() + buffers_.medium.in_use() + buffers_.large.in_use();
  }

  sim::Network net_{{}};
  Memory memory_{net_.add_host()};
  SendBuffers buffers_{memory_, kMaxEngineMessage};
  BufferShare share_{buffers_};
  SendLog log_{share_};
  std::deque<sim::Data> model_;
  std::deque<std::uint32_t> numbers_;  // The numbers of the messages that have started.
  std::uint32_t next_number_ = kFirstNumber;
  std::uint64_t appended_ = 0;
};

TEST_F(SendLogTest, GivesBackWhatWasWrittenUntilItIsDelivered) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    std::mt19937_64 random{seed};
    for (int step = 0; step < 1000; ++step) {
      const std::uint64_t choice = random() % 64;
      if (choice < 20) {
        append(8 + random() % (kMaxEngineMessage >> random() % 14), choice == 0);
      } else if (choice < 52 && log_.waiting() != 0) {
        start(choice % 2);
      } else if (choice == 63) {
        log_.rewind();
        numbers_.clear();
      } else if (choice >= 58) {
        release(next_number_ - random() % 4);
      }
      ASSERT_EQ(log_.size(), model_.size());
      ASSERT_EQ(log_.waiting(), model_.size() - numbers_.size());
      ASSERT_LE(buffers_held(), model_.size());
    }
    log_.clear();
    model_.clear();
    numbers_.clear();
    EXPECT_EQ(buffers_held(), 0U);
  }
}

TEST_F(SendLogTest, SmallMessagesShareTheirBuffers) {
  for (int i = 0; i < 100; ++i) append(32, false);
  EXPECT_EQ(buffers_held(), 2U);
}

}  // namespace
}  // namespace roceway::endpoint
