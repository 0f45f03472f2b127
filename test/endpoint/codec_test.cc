// Addresses, control messages, datagrams and software RMAs, as bytes.
#include <gtest/gtest.h>

#include <algorithm>
#include <tuple>

#include "endpoint/address.h"
#include "endpoint/control.h"
#include "endpoint/send/software_rma.h"
#include "endpoint/ud/datagram.h"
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

template <typename Message>
Data encode(const Message& message) {
  Data bytes(wire::kMaxPayload);
  bytes.resize(message.encode(bytes.data()));
  return bytes;
}

ControlMessage sample_message(Kind kind, std::uint32_t mtu) {
  static const Data introduction = sim::pattern(Address::kLargestIntroduction, 1);
  ControlMessage message{kind, Token{11}, Token{~0ULL}, mtu, 2, device::RoceVersion::kV1};
  if (message.is_probe()) {
    message.stamp = 0xdead'beef;
    message.nic_datagrams = Qpn{0x65'4321};
    message.afresh = true;
    message.reply = ControlMessage::Reply::kMove;
    message.flows = {15, 9};
    message.introduction = introduction;
  } else {
    message.lane = 0x8765'4321;
    message.queue_pair = {Qpn{0x12'3456}, Psn{0xff'fffe}, 16, 3, 1000, 25'810};
    message.reason = ControlMessage::Reason::kReleased;
    message.slot = 7;
    message.needs_probe = message.may_evict = true;
    message.report = {0xffff'fff0, 77};
    message.cause = device::CompletionStatus::kRetryExceeded;
  }
  return message;
}

TEST(ControlMessage, SurvivesTheRoundTripAndNoCut) {
  for (const ControlMessage& before :
       {sample_message(Kind::kPing, 4096), sample_message(Kind::kPong, 256),
        sample_message(Kind::kRequest, 1024), sample_message(Kind::kAccept, 0),
        sample_message(Kind::kClosed, 0), sample_message(Kind::kReset, 0)}) {
    SCOPED_TRACE(static_cast<int>(before.kind));
    const Data bytes = encode(before);
    const ControlMessage after = ControlMessage::decode(bytes).value();
    const auto fields = [](const ControlMessage& m) {
      return std::tuple{m.kind,
                        m.to,
                        m.from,
                        m.mtu,
                        m.rail,
                        m.version,
                        m.stamp,
                        m.nic_datagrams,
                        m.afresh,
                        m.lane,
                        m.queue_pair.qpn,
                        m.queue_pair.first_psn.value(),
                        m.queue_pair.max_reads,
                        m.queue_pair.extensions,
                        m.queue_pair.window,
                        m.queue_pair.source_port,
                        m.reply,
                        m.flows,
                        m.reason,
                        m.slot,
                        m.needs_probe,
                        m.may_evict,
                        m.report,
                        m.cause};
    };
    EXPECT_TRUE(fields(after) == fields(before));
    EXPECT_TRUE(std::ranges::equal(after.introduction, before.introduction));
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
  EXPECT_FALSE(ControlMessage::decode(encode(sample_message(Kind{10}, 0))));
  for (const std::uint32_t mtu : {0U, 128U, 1500U, 8192U}) {
    EXPECT_FALSE(ControlMessage::decode(encode(sample_message(Kind::kRequest, mtu)))) << mtu;
  }
}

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

TEST(SoftwareRma, ThatAsksForMoreThanAReplyHoldsIsRefused) {
  for (const std::size_t size : {kMaxMessage, kMaxMessage + 1}) {
    const SoftwareRma read{.kind = Operation::Kind::kRead, .operand = size};
    Data bytes(read.size());
    read.encode(bytes.data());
    EXPECT_EQ(SoftwareRma::decode(bytes).has_value(), size == kMaxMessage);
  }
}

}  // namespace
}  // namespace roceway::endpoint
