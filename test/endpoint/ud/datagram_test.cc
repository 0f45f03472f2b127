#include "endpoint/ud/datagram.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <tuple>

#include "endpoint/message.h"
#include "test/endpoint/encode.h"

namespace roceway::endpoint {
namespace {

using sim::Data;

TEST(Datagram, SurvivesTheRoundTrip) {
  const Data data = sim::pattern(100, 1);
  Datagram before{Token{1},
                  Token{2},
                  2048,
                  device::RoceVersion::kV1,
                  true,
                  true,
                  0xffff'ffff,
                  {7, 1ULL << 63, 9, 123ns, 48},
                  {5, 128, 228, data}};
  before.exhausted = 8;
  const Data bytes = encode(before);
  const Datagram after = Datagram::decode(bytes).value();
  EXPECT_EQ(after.exhausted, 8);
  const auto fields = [](const Datagram& d) {
    return std::tuple{d.to,
                      d.from,
                      d.mtu,
                      d.version,
                      d.numbered,
                      d.urgent,
                      d.number,
                      d.ack.largest,
                      d.ack.seen,
                      d.ack.messages,
                      d.ack.delay,
                      d.ack.credit,
                      d.fragment.message,
                      d.fragment.offset,
                      d.fragment.total};
  };
  EXPECT_EQ(bytes.size(), Datagram::kHeaderSize + data.size());
  EXPECT_TRUE(fields(after) == fields(before));
  EXPECT_TRUE(std::ranges::equal(after.fragment.data, data));
}

TEST(Datagram, WhosePieceLiesOutsideItsMessageOrBetweenUnitsIsRefused) {
  const Data data = sim::pattern(64, 1);
  const auto is_taken = [&](std::uint16_t offset, std::uint16_t total, std::size_t size) {
    const Fragment fragment{0, offset, total, Bytes{data}.first(size)};
    return Datagram::decode(encode(Datagram{.mtu = 256, .numbered = true, .fragment = fragment}))
        .has_value();
  };
  EXPECT_TRUE(is_taken(64, 200, 64));
  EXPECT_FALSE(is_taken(64, 127, 64));
  EXPECT_FALSE(is_taken(32, 96, 64));
  EXPECT_FALSE(is_taken(64, 200, 63));
  EXPECT_FALSE(is_taken(0, 7, 7));
  EXPECT_FALSE(is_taken(0, kLargestBuffer + 1, 64));
}

}  // namespace
}  // namespace roceway::endpoint
