#include "base/containers/pool.h"

#include <gtest/gtest.h>

#include <set>

namespace roceway {
namespace {

TEST(Pool, KeepsObjectsAlignedAndInPlaceAndReusesTheirRoom) {
  struct alignas(64) Object {
    std::shared_ptr<int> owner;
    std::size_t number;
  };
  const auto owner = std::make_shared<int>();
  Pool<Object, 4> pool;
  std::vector<Object*> objects;
  objects.reserve(12);
  for (std::size_t i = 0; i < 12; ++i) objects.push_back(pool.make(owner, i));
  for (std::size_t i = 0; i < 12; ++i) {
    EXPECT_EQ(objects[i]->number, i);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(objects[i]) % 64, 0U);
    pool.destroy(objects[i]);
  }
  EXPECT_EQ(owner.use_count(), 1);
  std::set<Object*> again;
  while (again.size() < 12) ASSERT_TRUE(again.insert(pool.make()).second);
  EXPECT_EQ(again, std::set(objects.begin(), objects.end()));
}

TEST(Handles, NameAnObjectOnlyUntilItIsRemoved) {
  Handles<int> handles;
  int first = 0;
  int second = 0;
  EXPECT_EQ(handles.find(0), nullptr);
  const std::uint32_t gone = handles.add(first);
  const std::uint32_t kept = handles.add(second);
  EXPECT_EQ(handles.find(gone), &first);
  handles.remove(gone);
  EXPECT_EQ(handles.find(gone), nullptr);
  EXPECT_EQ(handles.find(kept), &second);
  EXPECT_EQ(handles.find(UINT32_MAX), nullptr);
  EXPECT_EQ(handles.add(first), gone);
}

}  // namespace
}  // namespace roceway
