#include "base/containers/list.h"

#include <gtest/gtest.h>

#include <string>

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

}  // namespace
}  // namespace roceway
