#include "wire/mtu.h"

#include <gtest/gtest.h>

#include "wire/packet.h"

namespace roceway::wire {
namespace {

TEST(Mtu, OfRoceIsTheLargestThatLeavesRoomForHeaders) {
  EXPECT_EQ(roce_mtu(351), 0U);
  EXPECT_EQ(roce_mtu(352), 256U);
  EXPECT_EQ(roce_mtu(1500), 1024U);
  EXPECT_EQ(roce_mtu(4191), 2048U);
  EXPECT_EQ(roce_mtu(4192), 4096U);
  EXPECT_EQ(roce_mtu(65'536), 4096U);
}

TEST(Mtu, OfTheEngineFillsCommonFramesAndFitsAnyOther) {
  EXPECT_EQ(engine_mtu(1450), 1344U);
  EXPECT_EQ(engine_mtu(1500), 1408U);
  EXPECT_EQ(engine_mtu(9000), 8832U);
  for (std::uint32_t frame = 0; frame < 10'000; ++frame) {
    const std::uint32_t mtu = engine_mtu(frame);
    ASSERT_GE(mtu, roce_mtu(frame));
    if (mtu == 0) continue;
    ASSERT_LE(40 + 8 + traits(Opcode::kWriteOnlyImmediate).header_size + mtu + kIcrcSize, frame);
    ASSERT_EQ(decode_mtu(encode_mtu(mtu)), mtu);
  }
}

}  // namespace
}  // namespace roceway::wire
