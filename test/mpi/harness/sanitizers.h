// What the sanitizers need from a program whose MPI library is not instrumented.
#pragma once

namespace roceway::mpi_test {

// What this thread allocates while an IgnoredLeaks lives is never reported as a leak. Open MPI
// keeps much of what it allocates while it starts, and a suppression by library would also match
// every stack of Roceway's, since Open MPI calls it.
class IgnoredLeaks {
 public:
  IgnoredLeaks();
  ~IgnoredLeaks();
  IgnoredLeaks(const IgnoredLeaks&) = delete;
  IgnoredLeaks& operator=(const IgnoredLeaks&) = delete;
};

// Whether a sanitizer's own memory is part of this process's.
bool is_sanitized();

}  // namespace roceway::mpi_test
