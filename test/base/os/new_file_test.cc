#include "base/os/new_file.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "base/error.h"
#include "base/os/files.h"

namespace roceway {
namespace {

class NewFileInFolder : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(folder.data()), nullptr);
    if (!Descriptor{open(folder.c_str(), O_WRONLY | O_TMPFILE, S_IRUSR)}) {
      GTEST_SKIP() << "the file system has no files without a name";
    }
  }
  void TearDown() override { std::filesystem::remove_all(folder); }

  std::string folder = testing::TempDir() + "new-file-XXXXXX";
};

TEST_F(NewFileInFolder, HasNoNameThatAKilledProcessCouldLeave) {
  const std::string path = folder + "/report";
  for (const char letter : {'a', 'b'}) {
    const std::vector<std::string> before = list_folder(folder);
    const std::string text(1 << 20, letter);
    NewFile file{path, S_IRUSR | S_IWUSR};
    file.append(text);
    EXPECT_EQ(list_folder(folder), before);
    file.commit();
    EXPECT_THAT(list_folder(folder), testing::ElementsAre("report"));
    EXPECT_EQ(std::filesystem::file_size(path), text.size());
    EXPECT_EQ(read_file(path).at(0), letter);
  }
}

TEST_F(NewFileInFolder, LeavesNothingIfItCannotTakeItsName) {
  std::filesystem::create_directory(folder + "/report");
  EXPECT_THROW(NewFile(folder + "/report", S_IRUSR).commit(), Error);
  EXPECT_THAT(list_folder(folder), testing::ElementsAre("report"));
}

}  // namespace
}  // namespace roceway
