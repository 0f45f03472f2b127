#include "test/mpi/harness/cues.h"

#include <unistd.h>

#include <cstdio>

#include "test/mpi/harness/check.h"
#include "test/mpi/harness/group.h"

namespace roceway::mpi_test {

void give_cue(const std::string& name) {
  const std::string draft = name + ".draft";
  std::FILE* file = std::fopen(draft.c_str(), "w");
  if (file == nullptr) {
    fail(Place{}, "cannot create %s", draft.c_str());
  }
  std::fprintf(file, "%d\n", getpid());
  CHECK_EQ(std::fclose(file), 0);
  CHECK_EQ(std::rename(draft.c_str(), name.c_str()), 0);
}

void await_cue(const std::string& name) {
  while (access(name.c_str(), F_OK) != 0) {
    sleep_seconds(0.01);
  }
}

}  // namespace roceway::mpi_test
