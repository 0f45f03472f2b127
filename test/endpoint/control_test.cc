#include "endpoint/control.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <tuple>

#include "test/endpoint/encode.h"

namespace roceway::endpoint {
namespace {

using Kind = ControlMessage::Kind;
using sim::Data;

ControlMessage sample_message(Kind kind, std::uint32_t mtu) {
  static const Data introduction = sim::pattern(Address::kLargestIntroduction, 1);
  ControlMessage message{kind, Token{11}, Token{~0ULL}, mtu, 2, device::RoceVersion::kV1};
  if (message.is_ping_or_pong()) {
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
    message.needs_verification = message.may_evict = true;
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
                        m.device_index,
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
                        m.needs_verification,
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

}  // namespace
}  // namespace roceway::endpoint
