#include <gtest/gtest.h>

#include <deque>
#include <random>
#include <set>

#include "base/containers/list.h"
#include "base/containers/pool.h"
#include "base/containers/ring.h"

namespace roceway {
namespace {

struct Other;
struct Item : Link<Item>, Link<Other> {
  explicit Item(int its_value) : value{its_value} {}
  int value;
};

template <typename Tag>
std::string values(List<Item, Tag>& list) {
  std::string text;
  for (const Item& item : list) text += std::to_string(item.value);
  return text;
}

class ListOfThree : public testing::Test {
 protected:
  ListOfThree() {
    for (Item* const item : {&one, &two, &three}) list.push_back(*item);
  }

  List<Item> list;
  Item one{1};
  Item two{2};
  Item three{3};
};

TEST_F(ListOfThree, GivesItsElementsInOrder) {
  EXPECT_EQ(list.back(), &three);
  EXPECT_EQ(list.after(one), &two);
  EXPECT_EQ(list.after(three), nullptr);
  for (Item* const item : {&one, &two, &three}) EXPECT_EQ(list.pop_front(), item);
  EXPECT_TRUE(list.empty() && !list.front() && !list.back() && !list.pop_front());
}

TEST_F(ListOfThree, PushMovesAMemberAndEnlistDoesNot) {
  list.enlist(one);
  EXPECT_EQ(values(list), "123");
  list.push_back(one);
  EXPECT_EQ(values(list), "231");
}

TEST_F(ListOfThree, LosesAnElementThatDies) {
  {
    Item brief{4};
    list.push_back(brief);
  }
  EXPECT_EQ(values(list), "123");
}

TEST_F(ListOfThree, LetsTheCurrentElementLeaveDuringALoop) {
  for (Item& item : list) {
    if (item.value != 2) List<Item>::remove(item);
  }
  EXPECT_EQ(values(list), "2");
  EXPECT_FALSE(List<Item>::holds(one));
}

TEST_F(ListOfThree, SharesElementsOnlyWithAListOfAnotherTag) {
  List<Item, Other> other;
  other.push_back(one);
  List<Item> rival;
  rival.push_back(two);
  EXPECT_EQ(values(list) + ' ' + values(other) + ' ' + values(rival), "13 1 2");
  rival.append(list);
  rival.append(list);
  EXPECT_EQ(values(rival), "213");
  EXPECT_TRUE(list.empty());
}

TEST(Ring, BehavesAsADequeWhileItWrapsAndGrows) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    std::mt19937_64 random{seed};
    Ring<int> ring;
    std::deque<int> model;
    for (int step = 0; step < 500; ++step) {
      if (const auto event = random() % 200; event < 115 || model.empty()) {
        ring.push_back(step);
        model.push_back(step);
      } else if (event < 180) {
        ASSERT_EQ(ring.front(), model.front());
        ring.pop_front();
        model.pop_front();
      } else if (event < 199) {
        ASSERT_EQ(ring.back(), model.back());
        ring.pop_back();
        model.pop_back();
      } else {
        ring.clear();
        model.clear();
      }
      ASSERT_EQ(ring.size(), model.size());
      for (std::size_t i = 0; i < model.size(); ++i) ASSERT_EQ(ring[i], model[i]);
    }
  }
}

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
