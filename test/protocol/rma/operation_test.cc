// MPI's predefined operations, as accumulates apply them.
#include "protocol/rma/operation.h"

#include <gtest/gtest.h>

#include <random>

namespace roceway::protocol::rma {
namespace {

template <typename T>
T applied(Op op, Element element, T target, T operand) {
  Operation{op, element}.apply({static_cast<std::int64_t>(address_of(&target)), sizeof target},
                               std::as_bytes(std::span{&operand, 1}), [](Bytes) {});
  return target;
}

// The other types are compared with Open MPI's own operations in test/mpi.
TEST(Operation, WorksOnTypesOf128BitsAndWrapsAround) {
  EXPECT_TRUE(applied(Op::kMin, Element::kInt128, Wide{1}, -(Wide{1} << 100)) < 0);
  EXPECT_TRUE(applied(Op::kMin, Element::kUint128, Wide{1}, Wide{-1}) == 1);
#ifdef __SIZEOF_FLOAT128__
  EXPECT_TRUE(applied<__float128>(Op::kSum, Element::kQuad, 1, 0x1p-100) - 1 == 0x1p-100);
#endif
  EXPECT_EQ(applied<std::uint16_t>(Op::kProduct, Element::kUint16, 65'535, 65'535), 1);
  EXPECT_EQ(applied(Op::kSum, Element::kInt32, INT32_MAX, 1), INT32_MIN);
  EXPECT_FALSE(Operation(Op::kBitOr, Element::kDouble).defined());
  EXPECT_FALSE(Operation(Op::kReplace, static_cast<Element>(200)).defined());
}

// Single elements take no vector instruction.
TEST(Operation, GivesTheSameBitsForManyElementsAsForEachAlone) {
  std::mt19937_64 random{1};
  for (auto element = Element::kUint8; element <= Element::kDouble;
       element = Element{static_cast<std::uint8_t>(static_cast<int>(element) + 1)}) {
    for (auto op = Op::kSum; op <= Op::kBitXor;
         op = Op{static_cast<std::uint8_t>(static_cast<int>(op) + 1)}) {
      const Operation operation{op, element};
      const std::size_t unit = size_of(element);
      for (std::size_t size = unit; operation.defined() && size <= 208; size += unit) {
        std::vector<std::byte> together(size + 40);
        std::vector<std::byte> operand(size + 40);
        // Zeros are common, for the logical operations. Only the target has NaNs, since either of
        // two may result.
        for (std::byte& byte : together)
          byte = static_cast<std::byte>(random() % 3 == 0 ? random() : random() % 2 * 255);
        for (std::byte& byte : operand)
          byte = static_cast<std::byte>(size % 3 == 0 ? 0 : random() & 0xbf);
        std::vector<std::byte> alone = together;
        const std::size_t start = random() % 32;
        operation.apply({&together[start], size}, &operand[1]);
        for (std::size_t at = 0; at < size; at += unit) {
          operation.apply({&alone[start + at], unit}, &operand[1 + at]);
        }
        ASSERT_EQ(together, alone) << static_cast<int>(op) << " on " << static_cast<int>(element);
      }
    }
  }
}

}  // namespace
}  // namespace roceway::protocol::rma
