// The published address and the control messages, as bytes.
#include <gtest/gtest.h>

#include "endpoint/address.h"
#include "endpoint/control.h"
#include "test/sim/support.h"
#include "wire/packet.h"

namespace roceway::endpoint {
namespace {

using Kind = ControlMessage::Kind;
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
        EXPECT_TRUE(found.mtu >= wire::kMinMtu && found.mtu <= wire::kMaxMtu);
      }
    } catch (const Error&) {
      ++refused;
    }
  });
  EXPECT_GT(refused, 2000U);
}

Data encode(const ControlMessage& message) {
  Data bytes(wire::kMaxMtu);
  bytes.resize(message.encode(bytes.data()));
  return bytes;
}

ControlMessage sample_message(Kind kind, std::uint32_t mtu) {
  const Published published{sample_address()};
  return {kind,
          Token{11},
          Token{~0ULL},
          mtu,
          {Qpn{0x12'3456}, Psn{0xff'fffe}, 16, 3},
          2,
          device::RoceVersion::kV1,
          published.address,
          published.host};
}

TEST(ControlMessage, SurvivesTheRoundTripAndNoCut) {
  for (const ControlMessage& before :
       {sample_message(Kind::kPing, 0), sample_message(Kind::kPing, 4096),
        sample_message(Kind::kPong, 256), sample_message(Kind::kRequest, 1024),
        sample_message(Kind::kAccept, 0), sample_message(Kind::kConfirm, 0),
        sample_message(Kind::kReset, 0)}) {
    SCOPED_TRACE(static_cast<int>(before.kind));
    const Data bytes = encode(before);
    const ControlMessage after = ControlMessage::decode(bytes).value();
    EXPECT_EQ(after.kind, before.kind);
    EXPECT_EQ(after.to, before.to);
    EXPECT_EQ(after.from, before.from);
    EXPECT_EQ(after.mtu, before.mtu);
    EXPECT_EQ(after.rail, before.rail);
    EXPECT_EQ(after.version, before.version);
    EXPECT_EQ(after.queue_pair.qpn, before.queue_pair.qpn);
    EXPECT_EQ(after.queue_pair.first_psn.value(), before.queue_pair.first_psn.value());
    EXPECT_EQ(after.queue_pair.max_reads, before.queue_pair.max_reads);
    EXPECT_EQ(after.queue_pair.extensions, before.queue_pair.extensions);
    EXPECT_EQ(after.address == before.address && after.host == before.host,
              before.kind == Kind::kRequest);
    for (std::size_t size = 0; size < bytes.size(); ++size) {
      ASSERT_FALSE(ControlMessage::decode(Bytes{bytes}.first(size))) << size;
    }
  }
}

TEST(ControlMessage, APingIsAsLargeAsTheMtuThatItProves) {
  EXPECT_EQ(encode(sample_message(Kind::kPing, 2048)).size(), 2048U);
}

TEST(ControlMessage, OfAnotherVersionKindOrMtuIsRefused) {
  Data bytes = encode(sample_message(Kind::kAccept, 0));
  bytes[0] = std::byte{kWireVersion + 1};
  EXPECT_FALSE(ControlMessage::decode(bytes));
  EXPECT_FALSE(ControlMessage::decode(encode(sample_message(Kind{6}, 0))));
  for (const std::uint32_t mtu : {0U, 128U, 1500U, 8192U}) {
    EXPECT_FALSE(ControlMessage::decode(encode(sample_message(Kind::kRequest, mtu)))) << mtu;
  }
}

TEST(ControlMessage, OfRandomBytesNeverAsksForALargerAnswer) {
  unsigned accepted = 0;
  sim::for_seeds(5000, [&](std::uint64_t seed) {
    Data bytes = sim::pattern(4 + seed % 300, seed);
    bytes[0] = std::byte{kWireVersion};
    bytes[1] &= std::byte{7};
    bytes[2] &= std::byte{7};
    bytes[3] = {};
    if (bytes.size() > 29) {
      bytes[28] &= std::byte{7};  // The rail and the RoCE version.
      bytes[29] &= std::byte{3};
    }
    if (const auto message = ControlMessage::decode(bytes)) {
      ++accepted;
      EXPECT_LE(encode(*message).size(), bytes.size());
    }
  });
  EXPECT_GT(accepted, 0U);
}

}  // namespace
}  // namespace roceway::endpoint
