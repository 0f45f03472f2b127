// A file that appears whole or not at all.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "base/os/descriptor.h"

namespace roceway {

// Whether a file of `size` bytes fits `ulimit -f`. Writing past that limit would raise SIGXFSZ,
// which ends a process. Sets errno if the file does not fit.
[[nodiscard]] bool fits_file_limit(std::uint64_t size) noexcept;

// The file has no name while it is written, so a process that is killed leaves nothing. Where the
// file system cannot do that, the file has a hidden name in the same folder. All members but the
// destructor throw Error.
class NewFile {
 public:
  NewFile(std::string path, mode_t mode);
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;
  ~NewFile();

  void append(std::string_view text);
  // Gives the file its name, in place of any file that has that name.
  void commit();

 private:
  [[nodiscard]] std::string link_to_file() const;
  [[nodiscard]] bool link_as(const std::string& name) const;
  void flush();
  [[noreturn]] void refuse() const;

  std::string path_;
  std::string draft_;
  bool has_draft_ = false;  // A file with the name `draft_` exists.
  Descriptor file_;
  std::string unwritten_;
  std::uint64_t size_ = 0;
};

}  // namespace roceway
