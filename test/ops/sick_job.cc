// sick_job MODE: MPI programs that hang, or only seem to, for `roceway why` to explain. Those that
// can go on do so when the file `stop` exists. A MODE that starts with "thread" has
// MPI_THREAD_MULTIPLE.
#include <mpi.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <map>
#include <string_view>
#include <thread>
#include <vector>

namespace {

struct Place {
  int rank = 0;
  int next = 0;
  int previous = 0;
  bool is_last = false;
};

bool should_stop() { return access("stop", F_OK) == 0; }

void stay_away() {
  while (!should_stop()) usleep(20'000);
}

void send_word(int to, int tag) { MPI_Send(&tag, 1, MPI_INT, to, tag, MPI_COMM_WORLD); }

void receive_word(int from, int tag) {
  int word = 0;
  MPI_Recv(&word, 1, MPI_INT, from, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int any_of_all(int flag, MPI_Comm communicator) {
  MPI_Allreduce(MPI_IN_PLACE, &flag, 1, MPI_INT, MPI_LOR, communicator);
  return flag;
}

MPI_Win make_window() {
  static int memory = 0;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(&memory, sizeof memory, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  return window;
}

void wrong_tag(const Place& place) {
  send_word(place.next, 5);
  receive_word(place.previous, 6);
}

void wrong_source(const Place& place) {
  if (place.rank == 2) send_word(0, 6);
  if (place.rank == 0) MPI_Probe(1, 6, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

void different_collectives(const Place& place) {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  place.rank == 0 ? any_of_all(1, copy) : MPI_Barrier(copy);
}

void early_finalize(const Place& place) {
  if (place.rank == 0) receive_word(MPI_ANY_SOURCE, 6);
}

void crossed_locks(const Place& place) {
  MPI_Win window = make_window();
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, place.rank, 0, window);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, place.next, 0, window);
}

void missed_fence(const Place& place) {
  MPI_Win window = make_window();
  place.is_last ? MPI_Barrier(MPI_COMM_WORLD) : MPI_Win_fence(0, window);
}

void all_send_first(const Place& place) {
  std::vector<char> data(1'000'000);
  MPI_Send(data.data(), 1'000'000, MPI_BYTE, place.next, 0, MPI_COMM_WORLD);
  MPI_Recv(data.data(), 1'000'000, MPI_BYTE, place.previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

// The last rank has a receive open meanwhile, for which it does not wait.
void one_stays_away(const Place& place) {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  int word = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&word, 1, MPI_INT, place.previous, 1, MPI_COMM_WORLD, &request);
  if (place.is_last) stay_away();
  MPI_Barrier(copy);
  send_word(place.next, 1);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// Each rank looks for a message between bits of work, and sends its own at the end.
void all_test(const Place& place) {
  int word = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&word, 1, MPI_INT, place.previous, 1, MPI_COMM_WORLD, &request);
  for (int done = 0; !should_stop(); usleep(1000)) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  send_word(place.next, 1);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// The last rank polls a nonblocking collective, which the others enter when they have heard from
// it.
void get_status(const Place& place) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (!place.is_last) receive_word(place.previous, 1);
  if (!place.is_last) send_word(place.next, 1);
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  for (int done = 0; place.is_last && !should_stop(); usleep(1000)) {
    MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
  }
  if (place.is_last) send_word(place.next, 1);
  if (place.is_last) receive_word(place.previous, 1);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// Of four ranks, rank 3 gets the broadcast through rank 2, which is blocked on rank 3 meanwhile.
void relay(const Place& place) {
  int word = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  if (place.rank == 0) stay_away();
  MPI_Ibcast(&word, 1, MPI_INT, 0, MPI_COMM_WORLD, &request);
  if (place.rank == 2) receive_word(3, 1);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (place.rank == 3) send_word(2, 1);
}

// Each rank has a receive open, and sends when a request that is no message has completed.
template <bool ForAll>
void wait_for_other(const Place& place) {
  int word = 0;
  MPI_Request receive = MPI_REQUEST_NULL;
  MPI_Irecv(&word, 1, MPI_INT, place.previous, 1, MPI_COMM_WORLD, &receive);
  static MPI_Request other = MPI_REQUEST_NULL;
  MPI_Grequest_start([](void* /*state*/, MPI_Status* /*status*/) { return MPI_SUCCESS; },
                     [](void* /*state*/) { return MPI_SUCCESS; },
                     [](void* /*state*/, int /*complete*/) { return MPI_SUCCESS; }, nullptr,
                     &other);
  const std::jthread device{[request = other] {
    stay_away();
    MPI_Grequest_complete(request);
  }};
  int index = 0;
  ForAll ? MPI_Waitall(1, &other, MPI_STATUSES_IGNORE)
         : MPI_Waitany(1, &other, &index, MPI_STATUS_IGNORE);
  send_word(place.next, 1);
  MPI_Wait(&receive, MPI_STATUS_IGNORE);
}

// Every rank is blocked, but one has a second thread that computes, or sleeps as on a GPU.
template <bool Sleeps>
void thread_sends_later(const Place& place) {
  const std::jthread other{[&place] {
    if (!place.is_last) return;
    if (Sleeps) stay_away();
    while (!should_stop()) std::this_thread::yield();
    send_word(place.next, 1);
  }};
  receive_word(place.previous, 1);
  if (!place.is_last) send_word(place.next, 1);
}

// The main thread joins two that wait for what nobody sends.
void threads_wait(const Place& place) {
  const auto wait = [&place] {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(nullptr, 0, MPI_INT, place.previous, 1, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  };
  const std::jthread first{wait};
  const std::jthread second{wait};
}

void missed_dup(const Place& place) {
  MPI_Comm copy = MPI_COMM_NULL;
  if (place.is_last) return receive_word(0, 1);
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
}

void all_wait_first(const Place& place) {
  std::array<MPI_Request, 2> requests{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  MPI_Irecv(nullptr, 0, MPI_INT, place.previous, 1, MPI_COMM_WORLD, requests.data());
  MPI_Waitall(requests.size(), requests.data(), MPI_STATUSES_IGNORE);
}

void imbalance(const Place& place) {
  do {
    if (place.is_last) usleep(50'000);
  } while (any_of_all(should_stop() ? 1 : 0, MPI_COMM_WORLD) == 0);
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string_view, void (*)(const Place&)> modes{
      {"tag", wrong_tag},
      {"source", wrong_source},
      {"coll", different_collectives},
      {"final", early_finalize},
      {"lock", crossed_locks},
      {"fence", missed_fence},
      {"unsafe", all_send_first},
      {"sleep", one_stays_away},
      {"test", all_test},
      {"thread", thread_sends_later<false>},
      {"thread-nap", thread_sends_later<true>},
      {"thread-waits", threads_wait},
      {"dup", missed_dup},
      {"waitall", all_wait_first},
      {"relay", relay},
      {"status", get_status},
      {"thread-status", get_status},
      {"other", wait_for_other<true>},
      {"thread-other", wait_for_other<false>},
      {"imbalance", imbalance}};
  const auto mode = modes.find(argc == 2 ? argv[1] : "");
  if (mode == modes.end()) {
    std::fputs("usage: sick_job MODE\n", stderr);
    return 2;
  }
  int level = mode->first.starts_with("thread") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  MPI_Init_thread(&argc, &argv, level, &level);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  mode->second({rank, (rank + 1) % size, (rank + size - 1) % size, rank == size - 1});
  MPI_Finalize();
}
