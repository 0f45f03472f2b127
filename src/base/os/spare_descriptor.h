// A file descriptor that is held back, so that a call that needs one works although the program has
// used up all the others.
#pragma once

#include <sys/eventfd.h>
#include <unistd.h>

#include <atomic>

namespace roceway {

// Any thread may use a SpareDescriptor. Another thread of the program can still take the descriptor
// while it is lent, so the borrower must be able to fail.
class SpareDescriptor {
 public:
  // While a Loan lives, the process has a free descriptor.
  class Loan {
   public:
    // With null, nothing is lent.
    explicit Loan(SpareDescriptor* spare) noexcept : spare_{spare} {
      if (spare_ != nullptr) spare_->hold(-1);
    }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() {
      if (spare_ != nullptr) spare_->refill();
    }

   private:
    SpareDescriptor* spare_;
  };

  SpareDescriptor() noexcept { refill(); }
  SpareDescriptor(const SpareDescriptor&) = delete;
  SpareDescriptor& operator=(const SpareDescriptor&) = delete;
  ~SpareDescriptor() { hold(-1); }

  // Takes a new descriptor if a borrower has kept the last.
  void refill() noexcept {
    if (number_.load() < 0) hold(eventfd(0, EFD_CLOEXEC));
  }

 private:
  void hold(int number) noexcept {
    if (const int old = number_.exchange(number); old >= 0) ::close(old);
  }

  std::atomic<int> number_{-1};
};

}  // namespace roceway
