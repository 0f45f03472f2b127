// Whether any thread of this process can go on by itself, beside one that polls.
#pragma once

#include <set>
#include <string>

namespace roceway::diagnosis {

class ThreadCensus {
 public:
  // The thread that starts MPI makes it, once the MPI library has started its own threads.
  ThreadCensus();

  // A thread does not count if it is Roceway's or the MPI library's, or if it sleeps until another
  // wakes it. One that waits for a time, a file or a device does, as does one that cannot be read.
  [[nodiscard]] bool has_several_active() const;

 private:
  std::set<std::string>
      library_threads_;  // The threads of that time, but for the main one and the maker.
};

}  // namespace roceway::diagnosis
