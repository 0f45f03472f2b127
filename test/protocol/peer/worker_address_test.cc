// The encoding of a worker address.
#include "protocol/peer/worker_address.h"

#include <gtest/gtest.h>

#include "test/sim/support.h"

namespace roceway::protocol {
namespace {

using sim::Data;

WorkerAddress sample_address() {
  return {make_name(7, 0xffff'fffe),
          "node17",
          123'456,
          {"roceway", sim::pattern(31, 1), sim::pattern(63, 2)},
          {},
          {"cma", sim::pattern(8, 3), sim::pattern(255, 4)}};
}

std::string error_decoding(Bytes encoded) {
  return sim::error_of([&] { static_cast<void>(WorkerAddress::decode(encoded)); });
}

TEST(WorkerAddress, SurvivesTheRoundTrip) {
  const WorkerAddress before = sample_address();
  const WorkerAddress after = WorkerAddress::decode(before.encode());
  EXPECT_EQ(job_of(after.name), 7U);
  EXPECT_EQ(rank_of(after.name), 0xffff'fffeU);
  EXPECT_EQ(after.host, before.host);
  EXPECT_EQ(after.first_credit, before.first_credit);
  for (const auto iface :
       {&WorkerAddress::network, &WorkerAddress::shared_memory, &WorkerAddress::single_copy}) {
    EXPECT_EQ((after.*iface).transport, (before.*iface).transport);
    EXPECT_TRUE((after.*iface).device == (before.*iface).device);
    EXPECT_TRUE((after.*iface).interface == (before.*iface).interface);
  }
}

TEST(WorkerAddress, ThatIsCutShortIsRefused) {
  const Data encoded = sample_address().encode();
  for (std::size_t size = 1; size < encoded.size(); ++size) {
    ASSERT_TRUE(sim::mentions(error_decoding(Bytes{encoded}.first(size)), {"damaged"})) << size;
  }
}

TEST(WorkerAddress, OfAnotherWireVersionIsRefusedByName) {
  Data encoded = sample_address().encode();
  encoded[0] = std::byte{99};
  EXPECT_TRUE(sim::mentions(error_decoding(encoded), {"node17 has wire version 99"}));
}

}  // namespace
}  // namespace roceway::protocol
