#include "endpoint/send/software_rma.h"

#include <gtest/gtest.h>

#include "test/sim/support.h"

namespace roceway::endpoint {
namespace {

using sim::Data;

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
