#include "endpoint/address.h"

#include <gtest/gtest.h>

#include "test/sim/support.h"
#include "wire/packet.h"

namespace roceway::endpoint {
namespace {

using sim::Data;

Contact contact(const char* ip, std::uint32_t mtu) { return {IpAddress::parse(ip).value(), mtu}; }

Address sample_address() {
  return {Token{0x0123'4567'89ab'cdef},
          24'800,
          Qpn{0xab'cdef},
          {contact("10.1.0.5", 4096), contact("fd00::5", 256)},
          "node17"};
}

struct Published {
  explicit Published(const Address& from) {
    from.encode(address);
    from.encode_host(host);
  }
  [[nodiscard]] Address decode() const { return Address::decode(address, host); }

  std::array<std::byte, Address::kSize> address{};
  std::array<std::byte, Address::kHostSize> host{};
};

TEST(Address, SurvivesTheRoundTrip) {
  const Address before = sample_address();
  const Address after = Published{before}.decode();
  EXPECT_EQ(after.token, before.token);
  EXPECT_EQ(after.port, before.port);
  EXPECT_EQ(after.control_qpn, before.control_qpn);
  EXPECT_TRUE(after.contacts == before.contacts);
  EXPECT_EQ(after.host, before.host);
}

TEST(Address, LeavesOutOnlyTheContactsThatDoNotFit) {
  Address address = sample_address();
  address.contacts = {contact("fd00::1", 4096), contact("fd00::2", 4096), contact("fd00::3", 4096),
                      contact("10.0.0.1", 1024)};
  const Published published{address};
  address.contacts.erase(address.contacts.begin() + 2);
  EXPECT_TRUE(published.decode().contacts == address.contacts);
}

TEST(Address, CutsALongHostNameAtItsDomain) {
  Address address = sample_address();
  address.host = "node17.rack4.cluster.physics.example.org";
  EXPECT_EQ(Published{address}.decode().host, "node17");
  address.host = std::string(50, 'x');
  EXPECT_EQ(Published{address}.decode().host, std::string(Address::kHostSize, 'x'));
}

TEST(Address, OfAnotherWireVersionIsRefusedByName) {
  Published published{sample_address()};
  published.address[0] = std::byte{99};
  EXPECT_TRUE(sim::mentions(sim::error_of([&] { static_cast<void>(published.decode()); }),
                            {"node17 has wire version 99", "same release"}));
}

TEST(Address, OfRandomBytesIsRefusedOrHasUsableContacts) {
  unsigned refused = 0;
  sim::for_seeds(3000, [&](std::uint64_t seed) {
    Data bytes = sim::pattern(1 + seed % Address::kSize, seed);
    bytes[0] = std::byte{kWireVersion};
    try {
      for (const Contact& found : Address::decode(bytes, sim::pattern(31, seed)).contacts) {
        EXPECT_TRUE(wire::is_mtu(found.mtu));
      }
    } catch (const Error&) {
      ++refused;
    }
  });
  EXPECT_GT(refused, 2000U);
}

TEST(Address, AnIntroductionHasMoreContactsAndTheirLinks) {
  Address before = sample_address();
  for (std::uint8_t i = 0; i < 5; ++i) {
    before.contacts.push_back(contact(("fd01::" + std::to_string(i)).c_str(), 1024));
    before.contacts.back().link = i;
    before.contacts.back().speed = 400'000;
  }
  const Data bytes = before.introduction();
  const Address after = Address::from_introduction(before.token, bytes).value();
  EXPECT_TRUE(after.contacts == before.contacts);
  EXPECT_EQ(after.host, before.host);
  EXPECT_EQ(after.port, before.port);
  EXPECT_EQ(after.control_qpn, before.control_qpn);
  EXPECT_FALSE(Address::from_introduction({}, Bytes{bytes}.first(bytes.size() - 1)));
}

}  // namespace
}  // namespace roceway::endpoint
