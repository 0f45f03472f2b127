// Times many ranks that all talk at once. Prints "FIGURE MILLISECONDS" lines, and with Roceway
// "FIGURE-control PERCENT" for the packets that carried no data.
//   crowd contact    8 bytes from each rank to each, for the first time
//   crowd traffic    after that: all-to-alls of four sizes, twice, and all ranks sending to one
#include <mpi.h>
#include <sched.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "contrib/bench/cores.h"
#include "contrib/bench/traffic.h"
#include "contrib/bench/world.h"

namespace {

// Rank 0 gets a core to itself, as a receiver has in a cluster.
void divide_cores(int rank) {
  const auto cores = cores_of(rank);
  if (!cores) return;
  for (const auto& thread : std::filesystem::directory_iterator{"/proc/self/task"}) {
    sched_setaffinity(std::stoi(thread.path().filename()), sizeof *cores, &*cores);
  }
}

// Unlike MPI_Wtime(), it is the same for all ranks on one machine.
double milliseconds() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration<double, std::milli>{now}.count();
}

// The sum of some of Roceway's counters, from now on. It stays 0 with any other stack.
class Count {
 public:
  Count(std::initializer_list<const char*> names) {
    MPI_T_pvar_session_create(&session_);
    for (const std::string name : names) {
      int index = 0;
      int values = 0;
      if (MPI_T_pvar_get_index(("pml_roceway_" + name).c_str(), MPI_T_PVAR_CLASS_COUNTER, &index) ==
          MPI_SUCCESS) {
        MPI_T_pvar_handle_alloc(session_, index, nullptr, &handles_.emplace_back(), &values);
      }
    }
  }

  // Of all ranks, since the last call.
  double take() {
    unsigned long long sum = 0;
    for (MPI_T_pvar_handle handle : handles_) {
      unsigned long long value = 0;
      MPI_T_pvar_read(session_, handle, &value);
      sum += value;
    }
    auto rise = static_cast<double>(sum - std::exchange(last_, sum));
    MPI_Allreduce(MPI_IN_PLACE, &rise, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return rise;
  }

 private:
  MPI_T_pvar_session session_ = MPI_T_PVAR_SESSION_NULL;
  std::vector<MPI_T_pvar_handle> handles_;
  unsigned long long last_ = 0;
};

struct Job {
  int rank = world_rank();
  int size = world_size();
  Count packets{"packets_sent"};
  Count control{"acks_sent", "naks_sent", "rnr_naks_sent", "cnps_sent", "control_datagrams_sent"};

  template <typename Step>
  void report(const std::string& figure, int times, const Step& step) {
    MPI_Barrier(MPI_COMM_WORLD);
    double start = milliseconds();
    for (int i = 0; i < times; ++i) step();
    MPI_Barrier(MPI_COMM_WORLD);
    const double end = milliseconds();
    // Ranks that leave the barrier before rank 0 may have sent all by the time that it does.
    MPI_Allreduce(MPI_IN_PLACE, &start, 1, MPI_DOUBLE, MPI_MIN, MPI_COMM_WORLD);
    if (rank == 0) std::printf("%s %.2f\n", figure.c_str(), (end - start) / times);
    // From one report to the next, so that no late acknowledgement is left out.
    const double all = packets.take();
    const double without_data = control.take();
    if (rank == 0 && all > 0)
      std::printf("%s-control %.1f\n", figure.c_str(), 100 * without_data / all);
  }

  // By single messages, so that every stack is given the same ones.
  void all_to_all(Words& in, Words& out) const {
    const std::size_t words = in.size() / size;
    const auto block = [&](Words& all, int index) {
      return std::span{all}.subspan(index * words, words);
    };
    std::vector<MPI_Request> requests;
    for (int from = 0; from < size; ++from) start_receive(block(in, from), from, 0, requests);
    for (int step = 0; step < size; ++step) {
      const int to = (rank + step) % size;
      fill(block(out, to), std::uint64_t{1} * rank * size + to);
      start_send(block(out, to), to, 0, requests);
    }
    wait_for_all(requests);
    for (int from = 0; from < size; ++from) {
      expect_filled(block(in, from), std::uint64_t{1} * from * size + rank);
      block(in, from).front() = 0;
    }
  }

  void time_all_to_all(const std::string& figure, int times, std::size_t bytes) {
    Words in(bytes / sizeof(std::uint64_t) * size);
    Words out(in.size());
    report(figure, times, [&] { all_to_all(in, out); });
  }

  // Senders that nap leave the cores to the receiver, as if they were on other machines.
  void incast(bool napping) const {
    constexpr int kMessages = 50;
    constexpr int kWords = 2000;
    Words words(kWords);
    if (rank != 0) {
      fill(words, rank);
      std::vector<MPI_Request> requests;
      for (int i = 0; i < kMessages; ++i) start_send(words, 0, 1, requests);
      if (!napping) return wait_for_all(requests);
      start_receive({}, 0, 2, requests);
      for (int done = 0; done == 0; usleep(20'000)) {
        MPI_Testall(static_cast<int>(requests.size()), requests.data(), &done, MPI_STATUSES_IGNORE);
      }
      return;
    }
    for (int i = 0; i < kMessages * (size - 1); ++i) {
      MPI_Status status;
      MPI_Recv(words.data(), kWords, MPI_UINT64_T, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &status);
      expect_filled(words, status.MPI_SOURCE);
    }
    for (int to = 1; napping && to < size; ++to)
      MPI_Send(nullptr, 0, MPI_BYTE, to, 2, MPI_COMM_WORLD);
  }
};

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int level = 0;
  MPI_T_init_thread(MPI_THREAD_SINGLE, &level);
  Job job;
  const std::string_view mode = argc == 2 ? argv[1] : "";
  if (mode != "contact" && mode != "traffic") {
    exit_with_usage("mpirun crowd contact|traffic");
  }
  job.time_all_to_all("contact-" + std::to_string(job.size), 1, 8);
  if (mode == "traffic") {
    for (const std::size_t bytes : {8, 1000, 16'000, 65'536}) {
      job.time_all_to_all("alltoall-" + std::to_string(bytes), 5, bytes);
    }
    for (const std::size_t bytes : {8, 1000, 16'000, 65'536}) {
      job.time_all_to_all("again-" + std::to_string(bytes), 5, bytes);
    }
    divide_cores(job.rank);
    job.report("incast", 2, [&] { job.incast(false); });
    job.report("incast-napping", 2, [&] { job.incast(true); });
  }
  MPI_T_finalize();
  MPI_Finalize();
}
