// What UCX says when one of its calls fails, for a caller that has another way to go on.
#pragma once

#include <string>

namespace roceway::protocol {

// While this object lives, the errors that UCX logs on this thread are not printed, and the first
// of them is kept.
class UcxErrors {
 public:
  UcxErrors() noexcept;
  UcxErrors(const UcxErrors&) = delete;
  UcxErrors& operator=(const UcxErrors&) = delete;
  ~UcxErrors();

  // The errno at the first error, or 0.
  [[nodiscard]] int number() const noexcept { return first_.number; }
  // " (UCX: ...)", or nothing if there was no error.
  [[nodiscard]] std::string quote() const {
    return first_.text.empty() ? "" : " (UCX: " + first_.text + ')';
  }

  struct Entry {
    std::string text;
    int number = 0;
  };

 private:
  mutable Entry first_;  // UCX's handler writes it.
};

}  // namespace roceway::protocol
