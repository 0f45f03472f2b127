// A rank whose program has used up its file descriptors. Each is a job's only case.
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "test/mpi/harness/case.h"

namespace roceway::mpi_test {
namespace {

// While it lives, the process can open nothing.
class NoDescriptors {
 public:
  NoDescriptors() {
    CHECK(getrlimit(RLIMIT_NOFILE, &before_) == 0);
    const rlimit low{256, before_.rlim_max};
    CHECK(setrlimit(RLIMIT_NOFILE, &low) == 0);
    for (int file = 0; (file = open("/dev/null", O_RDONLY)) >= 0;) {
      files_.push_back(file);
    }
  }
  NoDescriptors(const NoDescriptors&) = delete;
  NoDescriptors& operator=(const NoDescriptors&) = delete;
  ~NoDescriptors() {
    for (const int file : files_) {
      close(file);
    }
    setrlimit(RLIMIT_NOFILE, &before_);
  }

 private:
  rlimit before_{};
  std::vector<int> files_;
};

void exchange_each_size(const Group& world) {
  for (const int size : kSizes) {
    world.exchange(size, size);
  }
}

WORLD_CASE(shortage, of_descriptors_while_waiting_for_a_late_peer) {
  exchange_each_size(world);
  if (world.rank == 0) {
    const NoDescriptors shortage;
    world.take(kSmall, 1);
  } else {
    sleep_seconds(1);
    world.give(kSmall, 1);
  }
}

WORLD_CASE(shortage, of_descriptors_at_first_contact) {
  const NoDescriptors shortage;
  exchange_each_size(world);
}

}  // namespace
}  // namespace roceway::mpi_test
