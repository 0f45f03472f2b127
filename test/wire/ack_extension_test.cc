#include "wire/ack_extension.h"

#include <gtest/gtest.h>

namespace roceway::wire {
namespace {

TEST(AckExtension, DecodesToWhatWasEncoded) {
  AckExtension::Encoded storage{};
  const AckExtension sent{AckExtension::Kind::kQuery, {512us, true}, 0x0123'4567'89ab'cdef, 77, 2,
                          {{{1, 3}, {9, 4000}}}};
  const AckExtension got = AckExtension::decode(sent.encode(storage)).value();
  EXPECT_TRUE(got.kind == sent.kind);
  EXPECT_TRUE(got.delay.time == 512us && got.delay.exact);
  EXPECT_TRUE(got.probe == sent.probe && got.unanswered == sent.unanswered);
  EXPECT_TRUE(std::ranges::equal(got.held(), sent.held()));
}

TEST(AckExtension, DelayThatIsTooLongToTellIsNotExact) {
  const AckDelay got = AckDelay::decode(AckDelay{1h, true}.encode());
  EXPECT_TRUE(got.time > 2s && !got.exact);
}

TEST(AckExtension, IsRefusedIfShortOrOfAnUnknownKindOrWithRangesOutOfOrder) {
  AckExtension::Encoded storage{};
  const Bytes sound = AckExtension{}.encode(storage);
  EXPECT_TRUE(AckExtension::decode(sound));
  EXPECT_FALSE(AckExtension::decode(sound.first(sound.size() - 4)));
  storage[0] = std::byte{2};
  EXPECT_FALSE(AckExtension::decode(sound));
  using Range = AckExtension::Range;
  for (const Range second : {Range{2, 9}, Range{7, 7}, Range{0, 1}}) {
    const AckExtension wrong{.range_count = 2, .ranges = {{{1, 5}, second}}};
    EXPECT_FALSE(AckExtension::decode(wrong.encode(storage)));
  }
}

}  // namespace
}  // namespace roceway::wire
