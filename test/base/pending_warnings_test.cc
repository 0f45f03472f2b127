#include "base/pending_warnings.h"

#include <gtest/gtest.h>

#include <future>
#include <thread>
#include <vector>

namespace roceway {
namespace {

class PendingWarning : public testing::Test {
 protected:
  using Texts = std::vector<std::string>;

  // An election with this result, once the launcher has answered.
  std::function<bool()> election(bool won) {
    return [won, answered = answered] {
      answered.wait_for(20s);
      return won;
    };
  }

  std::promise<void> launcher;
  std::shared_future<void> answered = launcher.get_future().share();
  Texts given;
  PendingWarnings warnings{[this](const std::string& text) { given.push_back(text); }};
};

TEST_F(PendingWarning, DoesNotWaitForTheLauncherAndIsGivenOnlyByTheWinner) {
  warnings.add("lost", election(false));
  warnings.add("won", election(true));
  EXPECT_EQ(given, Texts{});
  launcher.set_value();
  warnings.flush(20s);
  EXPECT_EQ(given, Texts{"won"});
}

TEST_F(PendingWarning, IsGivenOnceWhenTheJobEndsBeforeTheLauncherAnswers) {
  warnings.add("first", election(false));
  warnings.add("second", election(true));
  warnings.flush(0s);
  EXPECT_EQ(given, (Texts{"first", "second"}));
  launcher.set_value();
  std::this_thread::sleep_for(20ms);  // For the late answers.
  warnings.flush(20s);
  EXPECT_EQ(given.size(), 2U);
}

}  // namespace
}  // namespace roceway
