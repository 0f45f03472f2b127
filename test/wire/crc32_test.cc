#include "wire/crc32.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "test/device/station.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace roceway::wire {
namespace {

std::uint32_t bit_by_bit(std::uint32_t so_far, Bytes bytes) {
  std::uint32_t state = ~so_far;
  for (const std::byte byte : bytes) {
    state ^= std::to_integer<std::uint32_t>(byte);
    for (int bit = 0; bit < 8; ++bit) state = (state >> 1) ^ ((state & 1) != 0 ? 0xedb8'8320 : 0);
  }
  return ~state;
}

#if defined(__x86_64__)
// XGETBV with 1 tells which parts of the registers are in use.
TEST(Crc32, LeavesTheUpperHalvesOfTheVectorRegistersClear) {
  constexpr unsigned kUpperHalves = 1U << 2 | 1U << 6;
  unsigned features = 0;
  unsigned unused = 0;
  if (__get_cpuid_count(0xd, 1, &features, &unused, &unused, &unused) == 0 || (features & 4) == 0) {
    GTEST_SKIP() << "this processor does not tell";
  }
  const std::vector<std::byte> data(4096);
  for (const std::size_t size : {64, 300, 4096}) {
    static_cast<void>(crc32(0, Bytes{data}.first(size)));
    unsigned in_use = 0;
    asm volatile("xgetbv" : "=a"(in_use), "=d"(unused) : "c"(1) : "memory");
    EXPECT_EQ(in_use & kUpperHalves, 0U) << size;
  }
}
#endif

TEST(Crc32, GivesTheStandardCheckValue) {
  EXPECT_EQ(crc32(0, std::as_bytes(std::span{"123456789", 9})), 0xcbf4'3926);
}

TEST(Crc32, AgreesWithTheDefinitionAtEveryLengthAndAlignment) {
  const test::Data data = test::pattern(4200 + 64);
  for (std::size_t size = 0; size <= 4200; size += size < 1100 ? 1 : 13) {
    const Bytes bytes = Bytes{data}.subspan(size % 61, size);
    const auto so_far = static_cast<std::uint32_t>(mix(size));
    ASSERT_EQ(crc32(so_far, bytes), bit_by_bit(so_far, bytes)) << size << " bytes";
    test::Data copy(size + 2);
    ASSERT_EQ(crc32_and_copy(so_far, bytes, &copy[1]), crc32(so_far, bytes)) << size << " bytes";
    ASSERT_TRUE(std::ranges::equal(Bytes{copy}.subspan(1, size), bytes)) << size << " bytes";
    ASSERT_EQ(copy.front() | copy.back(), std::byte{0}) << size << " bytes";
  }
}

}  // namespace
}  // namespace roceway::wire
