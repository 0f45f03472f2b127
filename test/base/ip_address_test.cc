#include "base/ip_address.h"

#include <gtest/gtest.h>

namespace roceway {
namespace {

IpAddress ip(const char* text) { return IpAddress::parse(text).value(); }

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

}  // namespace
}  // namespace roceway
