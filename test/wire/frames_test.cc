// The codec against what another implementation put on the wire.
#include <gtest/gtest.h>

#include <fstream>
#include <iomanip>
#include <sstream>

#include "wire/icrc.h"

namespace roceway::wire {
namespace {

using Data = std::vector<std::byte>;

struct Frame {
  Flow flow;
  std::uint16_t ip_id = 0;
  Data datagram;
};

std::string read_file(const std::string& name) {
  std::ostringstream text;
  text << std::ifstream{ROCEWAY_SOURCE_DIR "/test/wire/frames/" + name, std::ios::binary}.rdbuf();
  return text.str();
}

Frame parse_ethernet(Bytes bytes) {
  Reader in{bytes};
  Frame frame;
  in.bytes(12);
  const bool v4 = in.big_endian<2>() == 0x0800;
  in.bytes(4);
  if (v4) frame.ip_id = in.big_endian<2>();
  in.bytes(v4 ? 6 : 4);
  frame.flow.source.ip = IpAddress{in.bytes(v4 ? 4 : 16)};
  frame.flow.destination.ip = IpAddress{in.bytes(v4 ? 4 : 16)};
  frame.flow.source.port = in.big_endian<2>();
  frame.flow.destination.port = in.big_endian<2>();
  const std::size_t udp_length = in.big_endian<2>();
  in.bytes(2);
  const Bytes datagram = in.bytes(udp_length - 8);
  frame.datagram.assign(datagram.begin(), datagram.end());
  return frame;
}

std::vector<Frame> read_pcap(const std::string& name) {
  const std::string file = read_file(name);
  Reader in{std::as_bytes(std::span{file})};
  in.bytes(24);
  std::vector<Frame> frames;
  while (!in.rest().empty()) {
    const auto record = in.raw<std::array<std::uint32_t, 4>>();
    frames.push_back(parse_ethernet(in.bytes(record[2])));
  }
  return frames;
}

template <typename Number>
std::string hex(Number number, int digits) {
  std::ostringstream text;
  text << std::hex << std::setfill('0') << std::setw(digits) << static_cast<std::uint64_t>(number);
  return text.str();
}

// The columns of frames.tsv from `opcode` on.
std::string describe(const Packet& packet, Bytes datagram) {
  const OpcodeTraits kind = traits(packet.opcode);
  std::ostringstream headers;
  if (kind.has(OpcodeTraits::kDeth)) {
    headers << " deth.qkey=0x" << hex(packet.qkey, 8) << " deth.src_qp=0x" << hex(packet.source, 6);
  }
  if (kind.has(OpcodeTraits::kReth)) {
    headers << " reth.va=0x" << hex(packet.address, 16) << " reth.rkey=0x" << hex(packet.rkey, 8)
            << " reth.len=" << packet.length;
  }
  if (kind.has(OpcodeTraits::kAtomicEth)) {
    headers << " atomiceth.va=0x" << hex(packet.address, 16) << " atomiceth.rkey=0x"
            << hex(packet.rkey, 8) << " atomiceth.swap_add=0x" << hex(packet.swap_or_add, 16)
            << " atomiceth.compare=0x" << hex(packet.compare, 16);
  }
  if (kind.has(OpcodeTraits::kAeth)) {
    headers << " aeth.syndrome=0x" << hex(packet.syndrome, 2) << " aeth.msn=" << packet.msn;
  }
  if (kind.has(OpcodeTraits::kAtomicAckEth)) {
    headers << " atomicacketh.original=0x" << hex(packet.original, 16);
  }
  if (kind.has(OpcodeTraits::kImmediate)) headers << " immdt=0x" << hex(packet.immediate, 8);
  std::ostringstream row;
  row << static_cast<int>(packet.opcode) << "\t0x" << hex(packet.destination, 6) << '\t'
      << packet.psn.value() << '\t' << packet.ack_request << '\t' << padding(packet.payload.size())
      << '\t' << (headers.str().empty() ? "-" : headers.str().substr(1)) << '\t'
      << packet.payload.size() << '\t' << hex(Reader{datagram.last(kIcrcSize)}.big_endian<4>(), 8);
  return row.str();
}

class Capture : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override { ASSERT_EQ(frames.size(), 50U); }

  std::string name = std::string{"frames-"} + GetParam() + ".pcap";
  std::vector<Frame> frames = read_pcap(name);
};

TEST_P(Capture, DecodesAsTsharkDoes) {
  std::istringstream table{read_file("frames.tsv")};
  std::size_t compared = 0;
  for (std::string file, number, opcode, rest;
       table >> file >> number >> opcode >> std::ws && std::getline(table, rest);) {
    if (file != name) continue;
    const Frame& frame = frames.at(std::stoul(number) - 1);
    Packet packet;
    ASSERT_TRUE(decode(frame.datagram, packet)) << "frame " << number;
    EXPECT_EQ(describe(packet, frame.datagram), rest) << "frame " << number;
    ++compared;
  }
  EXPECT_EQ(compared, frames.size());
}

TEST_P(Capture, IcrcHoldsAndGivesAwayTheIpId) {
  for (const Frame& frame : frames) {
    for (const std::uint16_t guess : {frame.ip_id, std::uint16_t{0}, std::uint16_t{0xbeef}}) {
      EXPECT_EQ(verify_icrc(frame.flow, guess, frame.datagram), frame.ip_id)
          << "frame " << &frame - frames.data() + 1;
    }
  }
}

TEST_P(Capture, EncodesAgainByteForByte) {
  for (const Frame& frame : frames) {
    Packet packet;
    ASSERT_TRUE(decode(frame.datagram, packet));
    Data again(encoded_size(packet));
    Writer out{again.data()};
    encode(frame.flow, frame.ip_id, packet, out);
    EXPECT_EQ(again, frame.datagram) << "frame " << &frame - frames.data() + 1;
  }
}

INSTANTIATE_TEST_SUITE_P(SoftRoce, Capture, testing::Values("ipv4", "ipv6"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace roceway::wire
