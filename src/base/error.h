// The exception of set-up code. Nothing on the fast path throws.
#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>

namespace roceway {

// An error's text is shown to the user as it is, so it names the object, the cause and the remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline std::string describe_errno(int number = errno) {
  return std::generic_category().message(number);
}

}  // namespace roceway
