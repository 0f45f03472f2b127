// Polls the worker, and completes the requests that it hands back.
#pragma once

#include <utility>

#include "mca/common/stack.h"

namespace roceway::mca {

// Open MPI's progress callback. Returns the number of events.
int progress() noexcept;
// opal_progress(), for a call such as MPI_Iprobe that returns whether or not anything has come.
void progress_for_test() noexcept;

// Lives during a call that tests and does not wait. The first poll of such a call may leave out the
// network's system call, unless the program has several threads in MPI.
class InTest {
 public:
  InTest() noexcept {
    set(true);
    Stack::worker().count_test();
  }
  InTest(const InTest&) = delete;
  InTest& operator=(const InTest&) = delete;
  ~InTest() { set(false); }

  // Whether this poll is the first of a test.
  [[nodiscard]] static bool take_poll() noexcept {
    return awaits_poll && std::exchange(awaits_poll, false);
  }

 private:
  static void set(bool value) noexcept {
    if (!opal_using_threads()) awaits_poll = value;
  }

  static inline bool awaits_poll = false;
};

}  // namespace roceway::mca
