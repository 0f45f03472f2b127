// What MPI_Init leaves of the process. These cases must act before MPI_Init, and must not use
// MPI_T, which loads Open MPI's own UCX components. So they are not in mpi_cases.
//   startup CASE [SIGNAL]
#include <dlfcn.h>
#include <mpi.h>
#include <sys/mman.h>
#include <ucm/api/ucm.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "test/mpi/harness/check.h"

namespace roceway::mpi_test {
namespace {

void start_mpi() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
}

char* map_anonymous(std::size_t size) {
  void* const memory =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(memory != MAP_FAILED);
  return static_cast<char*>(memory);
}

std::vector<std::string> ucx_variables() {
  std::vector<std::string> found;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (std::strncmp(*entry, "UCX_", 4) == 0) found.emplace_back(*entry);
  }
  return found;
}

// A thread takes faults all the while, as those of a JVM do. Another handler would end the process.
void keeps_signals() {
  static char* const page = map_anonymous(1);
  static std::array<char, 1 << 16> own_stack;
  const stack_t own{.ss_sp = own_stack.data(), .ss_flags = 0, .ss_size = own_stack.size()};
  CHECK_EQ(sigaltstack(&own, nullptr), 0);
  std::signal(SIGSEGV, [](int /*signal*/) { mprotect(page, 1, PROT_READ); });
  const std::vector<std::string> variables = ucx_variables();
  const std::jthread faulting{[](const std::stop_token& stop) {
    for (; !stop.stop_requested(); usleep(50)) {
      mprotect(page, 1, PROT_NONE);
      CHECK_EQ(*static_cast<volatile char*>(page), 0);
    }
  }};
  start_mpi();
  stack_t now{};
  CHECK_EQ(sigaltstack(nullptr, &now), 0);
  CHECK(now.ss_sp == own.ss_sp);
  CHECK(ucx_variables() == variables);
}

void patches_nothing() {
  std::map<const char*, std::string> code;
  const auto start_of = [](const char* name) {
    return std::string{static_cast<const char*>(dlsym(RTLD_NEXT, name)), 16};
  };
  for (const char* name :
       {"mmap", "munmap", "madvise", "shmat", "shmdt", "brk", "sbrk", "mremap"}) {
    code[name] = start_of(name);
  }
  start_mpi();
  std::string patched;
  for (const auto& [name, before] : code) {
    if (start_of(name) != before) patched += std::string{" "} + name;
  }
  if (!patched.empty()) fail(Place{}, "these are patched:%s", patched.c_str());
}

// A registration cache of UCX's depends on this.
void serves_memory_events() {
  static std::atomic<char*> watched;
  static std::atomic<bool> heard;
  const auto on_unmap = [](ucm_event_type_t /*type*/, ucm_event_t* event, void* /*argument*/) {
    const char* const start = static_cast<char*>(event->vm_unmapped.address);
    if (start <= watched && watched < start + event->vm_unmapped.size) heard = true;
  };
  start_mpi();
  auto* const subscribe = reinterpret_cast<decltype(&ucm_set_event_handler)>(
      dlsym(RTLD_DEFAULT, "ucm_set_event_handler"));
  CHECK(subscribe != nullptr);
  CHECK_EQ(subscribe(UCM_EVENT_VM_UNMAPPED, 0, on_unmap, nullptr), UCS_OK);

  constexpr std::size_t kSize = std::size_t{64} << 20;  // malloc() maps this much afresh.
  watched = map_anonymous(kSize);
  madvise(watched, kSize, MADV_DONTNEED);
  CHECK(heard.exchange(false));
  munmap(watched, kSize);
  CHECK(heard.exchange(false));
  watched = static_cast<char*>(std::malloc(kSize));
  std::free(watched);
  CHECK(heard.exchange(false));
}

void gives_ucx(int signal) {
  start_mpi();
  struct sigaction action {};
  Dl_info owner{};
  CHECK_EQ(sigaction(signal, nullptr, &action), 0);
  CHECK(dladdr(reinterpret_cast<void*>(action.sa_handler), &owner) != 0);
  CHECK(std::strstr(owner.dli_fname, "libucs") != nullptr);
}

}  // namespace
}  // namespace roceway::mpi_test

int main(int argc, char** argv) {
  using namespace roceway::mpi_test;
  const std::string name = argc > 1 ? argv[1] : "";
  if (name == "keeps-signals") {
    keeps_signals();
  } else if (name == "patches-nothing") {
    patches_nothing();
  } else if (name == "serves-memory-events") {
    serves_memory_events();
  } else if (name == "gives-ucx" && argc > 2) {
    gives_ucx(static_cast<int>(std::strtol(argv[2], nullptr, 10)));
  } else {
    fail(Place{}, "there is no case '%s'", name.c_str());
  }
  return MPI_Finalize();
}
