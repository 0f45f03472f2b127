// How numbers, addresses and messages are written and read.
#include <gtest/gtest.h>

#include "base/bytes.h"
#include "base/ip_address.h"
#include "base/log.h"

namespace roceway {
namespace {

IpAddress ip(const char* text) { return IpAddress::parse(text).value(); }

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

TEST(IpAddress, SurvivesTextAndSocketCalls) {
  for (const char* const text : {"192.0.2.7", "2001:db8::7"}) {
    const SocketAddress address{ip(text), 4791};
    EXPECT_EQ(address.ip.text(), text);
    EXPECT_TRUE(IpAddress{address.ip.bytes()} == address.ip);
    EXPECT_TRUE(IpAddress{address.ip.gid()} == address.ip);
    const RawSocketAddress raw = address.raw();
    EXPECT_TRUE(SocketAddress::from(raw.any) == address);
  }
  EXPECT_EQ((SocketAddress{ip("::ffff:192.0.2.7"), 1}.text()), "192.0.2.7:1");
  EXPECT_EQ((SocketAddress{ip("2001:db8::7"), 1}.text()), "[2001:db8::7]:1");
}

TEST(IpAddress, RefusesWhatIsNoAddress) {
  for (const char* const text : {"", "eth0", "192.0.2", "192.0.2.256", "192.0.2.0/24", ":::1"}) {
    EXPECT_FALSE(IpAddress::parse(text)) << text;
  }
}

TEST(IpAddress, LiesWithinANetworkOfItsFamilyAndPrefix) {
  EXPECT_TRUE(ip("192.0.2.127").within(ip("192.0.2.0"), 25));
  EXPECT_FALSE(ip("192.0.2.128").within(ip("192.0.2.0"), 25));
  EXPECT_TRUE(ip("2001:db8::1").within(ip("2001:db8::"), 127));
  EXPECT_FALSE(ip("2001:db8::1").within(ip("2001:db8::"), 128));
  EXPECT_FALSE(ip("192.0.2.1").within(ip("::"), 0));
  EXPECT_FALSE(ip("192.0.2.1").within(ip("192.0.2.1"), 33));
}

TEST(IpAddress, KnowsLoopbackInBothFamilies) {
  EXPECT_TRUE(ip("127.1.2.3").is_loopback() && ip("::1").is_loopback());
  EXPECT_FALSE(ip("192.0.2.127").is_loopback() || ip("7f00::1").is_loopback());
}

TEST(Log, MessageIsOneLineWithoutControlCharacters) {
  EXPECT_EQ(log_line(LogLevel::kError, "a\nb\x1b[0m\x7f é"), "roceway: a?b?[0m? é\n");
  EXPECT_EQ(log_line(LogLevel::kWarning, "slow"), "roceway: warning: slow\n");
}

TEST(Log, LeavesOutWhatIsBelowItsLevel) {
  struct Collector : Log {
    using Log::Log;
    void write(const std::string& line) override { text += line; }
    std::string text;
  } log{LogLevel::kWarning};
  log.error("a");
  log.warning("b");
  log.info("c");
  EXPECT_EQ(log.text, "roceway: a\nroceway: warning: b\n");
}

}  // namespace
}  // namespace roceway
