// Jobs that are slow or end badly, for their reports to explain.
//   slow_job MODE
// Work is sleep, so that the waits do not depend on how many cores the ranks have.
#include <mpi.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string_view>
#include <thread>
#include <vector>

namespace {

using namespace std::chrono_literals;

constexpr int kSteps = 4;
constexpr auto kStep = 400ms;
constexpr int kFailing = 1;

int rank = 0;
int next = 0;
int previous = 0;
int late = 0;  // The last rank.

template <typename Meet>
void take_steps(bool balanced, Meet meet) {
  for (int step = 0; step < kSteps; ++step) {
    std::this_thread::sleep_for(balanced || rank == late ? kStep : kStep / 10);
    meet();
  }
}

void reduce() {
  int sum = 1;
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

// The exchange lasts for a second. Rank 0 decides when it ends, and the first byte tells the
// others.
void pass_round(int bytes) {
  std::vector<char> data(bytes, 1);
  const double end = MPI_Wtime() + 1;
  while (data[0] != 0) {
    if (rank == 0) data[0] = MPI_Wtime() < end ? 1 : 0;
    if (rank == 0) MPI_Send(data.data(), bytes, MPI_BYTE, next, 0, MPI_COMM_WORLD);
    MPI_Recv(data.data(), bytes, MPI_BYTE, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank != 0) MPI_Send(data.data(), bytes, MPI_BYTE, next, 0, MPI_COMM_WORLD);
  }
}

void fences() {
  std::array<char, 100> memory{};
  const std::array<char, 100> data{};
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(memory.data(), memory.size(), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_fence(0, window);
  take_steps(false, [&] {
    MPI_Put(data.data(), data.size(), MPI_BYTE, next, 0, data.size(), MPI_BYTE, window);
    MPI_Win_fence(0, window);
  });
  MPI_Win_free(&window);
}

void access_a_neighbour() {
  void* memory = nullptr;
  int word = 1;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate(3 * sizeof word, sizeof word, MPI_INFO_NULL, MPI_COMM_WORLD,
                   static_cast<void*>(&memory), &window);
  MPI_Win_lock_all(0, window);
  for (int round = 0; round < 10; ++round) {
    MPI_Put(&rank, 1, MPI_INT, next, 0, 1, MPI_INT, window);
    MPI_Get(&word, 1, MPI_INT, next, 1, 1, MPI_INT, window);
    MPI_Accumulate(&rank, 1, MPI_INT, next, 2, 1, MPI_INT, MPI_SUM, window);
    MPI_Win_flush(next, window);
  }
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
}

// Two threads of each rank wait for the late one, by a probe and by a request for any source.
void threads() {
  take_steps(false, [] {
    if (rank == late) {
      for (int i = 0; i < 2 * late; ++i)
        MPI_Send(nullptr, 0, MPI_BYTE, i / 2, i % 2, MPI_COMM_WORLD);
      return;
    }
    const std::jthread other{[] {
      MPI_Probe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      MPI_Recv(nullptr, 0, MPI_BYTE, late, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }};
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(nullptr, 0, MPI_BYTE, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  });
}

void send_a_word(int tag) { MPI_Send(&rank, 1, MPI_INT, next, tag, MPI_COMM_WORLD); }

template <typename Fail>
void fail_between_barriers(Fail fail) {
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == kFailing) {
    send_a_word(77);
    fail();
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

void truncate_a_message() {
  char byte = 0;
  MPI_Send(&rank, 1, MPI_INT, rank, 78, MPI_COMM_WORLD);
  MPI_Recv(&byte, 1, MPI_BYTE, rank, 78, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

void miss_the_tag() {
  int word = 0;
  send_a_word(5);
  MPI_Recv(&word, 1, MPI_INT, previous, 6, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

constexpr int kGuardedSize = 1 << 20;
void* guarded_page = nullptr;
volatile std::sig_atomic_t told_to_end = 0;

void send_from_nowhere() {
  std::vector<char> room(kGuardedSize);
  if (rank == kFailing) MPI_Send(guarded_page, kGuardedSize, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  if (rank == 0)
    MPI_Recv(room.data(), kGuardedSize, MPI_BYTE, kFailing, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

void touch_guarded_page() {
  mprotect(guarded_page, 1, PROT_NONE);
  *static_cast<volatile char*>(guarded_page) = 1;
}

// Handles signals as a garbage collector does, and as a program that writes a checkpoint at the
// time limit.
void install_handlers() {
  std::signal(SIGSEGV, [](int /*signal*/) { mprotect(guarded_page, 1, PROT_READ | PROT_WRITE); });
  std::signal(SIGTERM, [](int /*signal*/) { told_to_end = 1; });
}

void survive_signals() {
  for (int fault = 0; fault < 1000; ++fault) touch_guarded_page();
  raise(SIGTERM);
  if (told_to_end == 0) MPI_Abort(MPI_COMM_WORLD, 1);
}

void (*earlier_handler)(int) = nullptr;

// Installs handlers as a library does that starts after MPI_Init.
void chain_to_earlier_handler() {
  earlier_handler = std::signal(SIGTERM, [](int signal) {
    told_to_end = 1;
    if (earlier_handler != SIG_DFL && earlier_handler != SIG_IGN) earlier_handler(signal);
  });
  raise(SIGTERM);
  if (told_to_end == 0) MPI_Abort(MPI_COMM_WORLD, 1);
  reduce();
}

// Prints what it has been given, for `roceway compare`. It is slow on the PML that SLOW_ON names.
void tell_pml() {
  const char* const slow_on = std::getenv("SLOW_ON");
  int provided = 0;
  int index = 0;
  MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
  const bool ours = MPI_T_pvar_get_index("pml_roceway_sends_eager", MPI_T_PVAR_CLASS_COUNTER,
                                         &index) == MPI_SUCCESS;
  MPI_T_finalize();
  const char* const pml = ours ? "roceway" : "stock";
  std::array<char, 32> line{};
  if (rank == 0)
    std::printf("%s %s", pml,
                std::fgets(line.data(), line.size(), stdin) != nullptr ? line.data() : "\n");
  if (slow_on != nullptr && std::string_view{pml} == slow_on) std::this_thread::sleep_for(2s);
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string_view, void (*)()> modes{
      {"hello", reduce},
      {"balance", [] { take_steps(true, reduce); }},
      {"imbalance", [] { take_steps(false, reduce); }},
      {"finalize", [] { take_steps(false, [] {}); }},
      {"fences", fences},
      {"neighbour", access_a_neighbour},
      {"threads", threads},
      {"stream", [] { pass_round(4 << 20); }},
      {"chatter", [] { pass_round(8); }},
      {"segv", [] { fail_between_barriers(touch_guarded_page); }},
      {"abort", [] { fail_between_barriers([] { MPI_Abort(MPI_COMM_WORLD, 3); }); }},
      {"exit", [] { fail_between_barriers([] { std::exit(4); }); }},
      {"kill", [] { fail_between_barriers([] { raise(SIGKILL); }); }},
      {"trunc", [] { fail_between_barriers(truncate_a_message); }},
      {"badbuf", send_from_nowhere},
      {"tag", miss_the_tag},
      {"handlers", survive_signals},
      {"chained", chain_to_earlier_handler},
      {"caught", [] { fail_between_barriers(touch_guarded_page); }},
      {"pml", tell_pml}};
  const auto mode = modes.find(argc == 2 ? argv[1] : "");
  if (mode == modes.end()) {
    std::fputs("usage: slow_job MODE\n", stderr);
    return 2;
  }
  guarded_page = mmap(nullptr, kGuardedSize, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mode->first == "handlers") install_handlers();
  if (mode->first == "caught") std::signal(SIGSEGV, [](int /*signal*/) { _exit(5); });
  int provided = 0;
  int size = 0;
  MPI_Init_thread(&argc, &argv, mode->first == "threads" ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                  &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  next = (rank + 1) % size;
  previous = (rank + size - 1) % size;
  late = size - 1;
  mode->second();
  MPI_Finalize();
}
