// What the hosts of a check send each other: archives and probes.
#include <gtest/gtest.h>

#include "base/error.h"
#include "check/archive.h"
#include "check/probe/probe.h"
#include "test/check/fabrics.h"

namespace roceway::check {
namespace {

TEST(CheckCodec, RefusesAnotherVersionByNameAndEveryTruncation) {
  std::vector<std::byte> bytes = save(healthy(2).hosts[1]);
  EXPECT_EQ(load<HostInfo>(bytes, "n1").rails.at(0).address.text(), "10.1.0.2");
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THROW(static_cast<void>(load<HostInfo>(Bytes{bytes}.first(size), "n1")), Error);
  }
  bytes[0] = std::byte{9};
  try {
    static_cast<void>(load<HostInfo>(bytes, "n1"));
    ADD_FAILURE();
  } catch (const Error& error) {
    EXPECT_TRUE(std::string{error.what()}.starts_with("n1 runs version 9 of the check"));
  }
}

TEST(CheckCodec, KeepsResultsAndNamesThatAreNotUtf8) {
  HostResults sent{healthy(2).measurements, {*IpAddress::parse("fd00::1")}};
  sent.measurements[1].flows.working_routers = {"\xff"};
  const auto got = load<HostResults>(save(sent), "n1");
  EXPECT_TRUE(got.heard == sent.heard);
  EXPECT_TRUE(got.measurements.at(1).path == sent.measurements[1].path);
  EXPECT_EQ(got.measurements[1].latency, 5e-6);
  EXPECT_EQ(got.measurements[1].bandwidth, 2e9);
  EXPECT_EQ(got.measurements[1].flows.working_routers.at(0), "\xff");
}

std::string refusal_of_plan(const std::vector<std::uint8_t>& cbor) {
  std::vector<std::byte> bytes = save(Plan{});
  bytes.resize(sizeof kCheckVersion);
  for (const std::uint8_t byte : cbor) bytes.push_back(std::byte{byte});
  try {
    static_cast<void>(load<Plan>(bytes, "n1"));
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

TEST(CheckCodec, RefusesWrongTypesRangesAndDepthsAsDamage) {
  const std::string damaged = "what n1 published through PMIx is damaged";
  EXPECT_EQ(refusal_of_plan({0x83, 2, 0x80, 0x80}), "");
  EXPECT_EQ(refusal_of_plan({0x83, 2, 0x80, 0x80, 0}), damaged) << "a byte too many";
  EXPECT_EQ(refusal_of_plan({0x82, 2, 0x80}), damaged) << "a field too few";
  EXPECT_EQ(refusal_of_plan({0x83, 0xf5, 0x80, 0x80}), damaged) << "true for a number";
  EXPECT_EQ(refusal_of_plan({0x83, 2, 7, 0x80}), damaged) << "a number for a list";
  EXPECT_EQ(refusal_of_plan({0x83, 0x1b, 0, 0, 0, 1, 0, 0, 0, 0, 0x80, 0x80}), damaged) << "2^32";
  for (const std::uint8_t opening : {0x81, 0x9f, 0x5f, 0x7f}) {
    EXPECT_EQ(refusal_of_plan(std::vector<std::uint8_t>(1'000'000, opening)), damaged);
  }
}

TEST(CheckCodec, AProbeWithDamagedPaddingCountsAsLost) {
  std::vector<std::byte> datagram(1000);
  Probe{.token = 7, .number = 5}.encode(datagram);
  EXPECT_EQ(Probe::decode(datagram).value().number, 5U);
  EXPECT_TRUE(Probe::decode(Bytes{datagram}.first(Probe::kSize)));
  datagram[900] ^= std::byte{1};
  EXPECT_FALSE(Probe::decode(datagram));
}

}  // namespace
}  // namespace roceway::check
