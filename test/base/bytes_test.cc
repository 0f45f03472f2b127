#include "base/bytes.h"

#include <gtest/gtest.h>

#include <array>

namespace roceway {
namespace {

TEST(Bytes, NumbersAreWrittenAndReadHighestByteFirst) {
  std::array<std::byte, 14> storage{};
  Writer out{storage.data()};
  out.big_endian<1>(0xff01);
  out.big_endian<2>(0x0203);
  out.big_endian<3>(0xff04'0506);
  out.big_endian<8>(0x0708'090a'0b0c'0d0e);
  EXPECT_EQ(out.size(), storage.size());
  for (std::size_t i = 0; i < storage.size(); ++i) EXPECT_EQ(storage[i], std::byte(i + 1));
  Reader in{storage};
  EXPECT_EQ(in.big_endian<8>(), 0x0102'0304'0506'0708U);
  EXPECT_EQ(in.big_endian<4>(), 0x090a'0b0cU);
  EXPECT_EQ(in.big_endian<2>(), 0x0d0e);
  EXPECT_TRUE(in.ok() && in.rest().empty());
}

TEST(Bytes, ReaderGivesZerosAndStaysBadPastTheEnd) {
  constexpr std::array kInput{std::byte{1}, std::byte{2}, std::byte{3}};
  Reader in{kInput};
  EXPECT_EQ(in.raw<std::uint32_t>(), 0U);
  EXPECT_EQ(in.big_endian<1>(), 0);
  EXPECT_TRUE(in.bytes(0).empty());
  EXPECT_FALSE(in.ok());
}

}  // namespace
}  // namespace roceway
