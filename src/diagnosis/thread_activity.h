// Whether any thread of this process can go on by itself, beside one that polls.
#pragma once

#include <set>
#include <string>

namespace roceway::diagnosis {

class ThreadActivity {
 public:
  // The thread that starts MPI makes this object, once the MPI library has started its own threads.
  ThreadActivity();

  // A thread does not count if it is Roceway's or the MPI library's, or if it sleeps until another
  // wakes it. A thread counts if it waits for a time, a file or a device, or if its state cannot be
  // read.
  [[nodiscard]] bool has_several_active() const;

 private:
  std::set<std::string>
      library_threads_;  // The threads at the construction, but for the main thread and the caller.
};

}  // namespace roceway::diagnosis
