#include "base/random.h"

#include <sys/random.h>

#include <cerrno>

#include "base/error.h"
#include "base/log.h"

namespace roceway {

std::uint64_t SystemRandom::next() noexcept {
  while (left_ == 0) {
    if (getrandom(values_.data(), sizeof values_, 0) == sizeof values_) {
      left_ = values_.size();
    } else if (errno != EINTR) {
      panic("the kernel gives no random numbers (" + describe_errno() +
            "); allow the getrandom system call");
    }
  }
  return values_[--left_];
}

}  // namespace roceway
