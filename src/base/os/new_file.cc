#include "base/os/new_file.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <cstdio>
#include <random>

#include "base/error.h"
#include "base/settings/setting_values.h"

namespace roceway {

bool fits_file_limit(std::uint64_t size) noexcept {
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur >= size) return true;
  errno = EFBIG;
  return false;
}

NewFile::NewFile(std::string path, mode_t mode) : path_{std::move(path)} {
  const std::string folder = path_.substr(0, path_.rfind('/') + 1);
  draft_ = folder + ".roceway-" + std::to_string(std::random_device{}());
  file_ = Descriptor{open((folder + '.').c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, mode)};
  if (file_ && access(link_to_file().c_str(), F_OK) == 0) return;
  file_ = Descriptor{open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)};
  if (!file_) refuse();
  has_draft_ = true;
}

NewFile::~NewFile() {
  if (has_draft_) unlink(draft_.c_str());
}

std::string NewFile::link_to_file() const { return "/proc/self/fd/" + std::to_string(file_.get()); }

bool NewFile::link_as(const std::string& name) const {
  return linkat(AT_FDCWD, link_to_file().c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

void NewFile::append(std::string_view text) {
  constexpr std::size_t kWrittenAtOnce = std::size_t{256} << 10;
  unwritten_ += text;
  size_ += text.size();
  if (unwritten_.size() >= kWrittenAtOnce) flush();
}

void NewFile::commit() {
  flush();
  // A network's file system may say only now that it is full.
  if (fdatasync(file_.get()) != 0) refuse();
  if (has_draft_ || !link_as(path_)) {
    // A link replaces no file, so the finished file has the hidden name for a moment.
    has_draft_ = has_draft_ || link_as(draft_);
    if (!has_draft_ || std::rename(draft_.c_str(), path_.c_str()) != 0) refuse();
    has_draft_ = false;
  }
  file_ = {};
}

void NewFile::flush() {
  if (!fits_file_limit(size_)) refuse();
  for (std::string_view rest = unwritten_; !rest.empty();) {
    const ssize_t written = write(file_.get(), rest.data(), rest.size());
    if (written < 0 && errno != EINTR) refuse();
    if (written > 0) rest.remove_prefix(written);
  }
  unwritten_.clear();
}

void NewFile::refuse() const {
  const std::string cause = describe_errno();
  throw Error{"cannot write " + quote(path_) + ": " + cause};
}

}  // namespace roceway
