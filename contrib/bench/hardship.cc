// Measures MPI on a fabric that loses frames or is crowded. Prints "FIGURE VALUE" lines.
//   hardship loss SECONDS           2 ranks: 8 B latency and 1 MiB bandwidth
//   hardship incast SECONDS         all stream to rank 0, but the last, which times small messages
//   hardship share SECONDS ADDRESS  3 ranks: 1 streams to 0, at ADDRESS, by MPI, and 2 by plain TCP
// Times are in microseconds and rates in MB/s. Every message that is streamed is checked.
#include <arpa/inet.h>
#include <mpi.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <string_view>
#include <vector>

#include "contrib/bench/cores.h"
#include "contrib/bench/world.h"

namespace {

enum Tag : std::uint8_t { kData, kSmall, kStop };
constexpr int kDepth = 4;
constexpr int kStreamedWords = (256 << 10) / 8;
constexpr double kWarmUp = 0.5;

using Words = std::vector<std::uint64_t>;

void require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "hardship: %s\n", what);
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

Words pattern(std::size_t words, int rank) {
  Words data(words);
  for (std::size_t i = 0; i < words; ++i) data[i] = (64 * i + rank + 1) * 0x9e37'79b9'7f4a'7c15;
  return data;
}

// There are more ranks than cores, so those with little to do sleep between polls.
void doze(MPI_Request& request) {
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0;) usleep(20);
}

// Rank 0 spins, and a rank that woke on its core would wait out its time slice.
void keep_apart(int rank) {
  if (const auto cores = cores_of(rank)) sched_setaffinity(0, sizeof *cores, &*cores);
}

// From Linux 6.12 on, a short time slice lets a thread that wakes take the core at once.
void wake_promptly() {
  struct {
    std::uint32_t size = 48;
    std::uint32_t policy = SCHED_OTHER;
    std::uint64_t flags = 0;
    std::int32_t nice = getpriority(PRIO_PROCESS, 0);
    std::uint32_t priority = 0;
    std::array<std::uint64_t, 3> slice_deadline_period{100'000, 0, 0};
  } attributes;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

void doze_at_barrier() {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  doze(request);
}

bool told_to_stop() {
  int told = 0;
  MPI_Iprobe(0, kStop, MPI_COMM_WORLD, &told, MPI_STATUS_IGNORE);
  if (told != 0) MPI_Recv(nullptr, 0, MPI_BYTE, 0, kStop, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return told != 0;
}

double percentile(std::vector<double>& times, double part) {
  require(!times.empty(), "no small message came back in time");
  std::ranges::sort(times);
  return 1e6 * times[static_cast<std::size_t>(part * static_cast<double>(times.size()))];
}

// The message says whether another follows. Its time is half of the round trip.
void ping_pong(int rank, double seconds) {
  std::vector<double> times;
  const double start = MPI_Wtime() + seconds / 10;
  for (std::uint64_t more = 1; more != 0;) {
    const double before = MPI_Wtime();
    more = before < start + seconds || times.empty() ? 1 : 0;
    if (rank == 0) MPI_Send(&more, 1, MPI_UINT64_T, 1, kSmall, MPI_COMM_WORLD);
    MPI_Recv(&more, 1, MPI_UINT64_T, 1 - rank, kSmall, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(&more, 1, MPI_UINT64_T, 0, kSmall, MPI_COMM_WORLD);
    if (before >= start) times.push_back((MPI_Wtime() - before) / 2);
  }
  if (rank != 0) return;
  const double mean =
      std::accumulate(times.begin(), times.end(), 0.0) / static_cast<double>(times.size());
  std::printf("mean %.2f\np999 %.1f\n", 1e6 * mean, percentile(times, 0.999));
}

// As osu_bw: windows of 64 messages that share a buffer, and a reply to each window.
void pass_windows(int rank, double seconds) {
  constexpr int kWords = (1 << 20) / 8;
  Words data = rank == 0 ? pattern(kWords, 0) : Words(kWords);
  std::array<MPI_Request, 64> requests{};
  double start = 0;
  int windows = -1;  // The first warms up.
  for (int more = 1; more != 0;) {
    for (MPI_Request& request : requests) {
      rank == 0 ? MPI_Isend(data.data(), kWords, MPI_UINT64_T, 1, kData, MPI_COMM_WORLD, &request)
                : MPI_Irecv(data.data(), kWords, MPI_UINT64_T, 0, kData, MPI_COMM_WORLD, &request);
    }
    MPI_Waitall(requests.size(), requests.data(), MPI_STATUSES_IGNORE);
    if (++windows == 0) start = MPI_Wtime();
    const double elapsed = MPI_Wtime() - start;
    more = windows == 0 || elapsed < seconds ? 1 : 0;
    if (rank == 1 && more == 0) {
      std::printf("bandwidth %.1f\n", 8e-6 * kWords * requests.size() * windows / elapsed);
    }
    MPI_Bcast(&more, 1, MPI_INT, 1, MPI_COMM_WORLD);
  }
  require(data == pattern(kWords, 0), "a message arrived wrong");
}

// Ends with an empty message for each of the receiver's buffers.
void stream(int rank) {
  const Words data = pattern(kStreamedWords, rank);
  std::array<MPI_Request, kDepth> requests{};
  requests.fill(MPI_REQUEST_NULL);
  for (int i = 0, ends = 0; ends < kDepth; i = (i + 1) % kDepth) {
    doze(requests[i]);
    if (ends != 0 || told_to_stop()) ++ends;
    MPI_Isend(data.data(), ends != 0 ? 0 : kStreamedWords, MPI_UINT64_T, 0, kData, MPI_COMM_WORLD,
              &requests[i]);
  }
  for (MPI_Request& request : requests) doze(request);
}

// Only the way out crosses the bottleneck, so the whole round trip is given.
void probe() {
  std::vector<double> times;
  const double start = MPI_Wtime() + kWarmUp;
  for (std::uint64_t more = 1; more != 0; usleep(1000)) {
    const double before = MPI_Wtime();
    MPI_Request reply = MPI_REQUEST_NULL;
    MPI_Send(&more, 1, MPI_UINT64_T, 0, kSmall, MPI_COMM_WORLD);
    MPI_Irecv(&more, 1, MPI_UINT64_T, 0, kSmall, MPI_COMM_WORLD, &reply);
    doze(reply);
    if (before >= start) times.push_back(MPI_Wtime() - before);
  }
  std::printf("p50 %.0f\np99 %.0f\n", percentile(times, 0.5), percentile(times, 0.99));
}

// Rank 0's side of the streams from ranks 1 to `senders`.
class Sink {
 public:
  Sink(int senders, double seconds)
      : start_{MPI_Wtime() + kWarmUp},
        seconds_{seconds},
        rates_(senders),
        buffers_(rates_.size() * kDepth, Words(kStreamedWords)),
        requests_(buffers_.size()) {
    for (int rank = 1; rank <= senders; ++rank) expected_.push_back(pattern(kStreamedWords, rank));
    for (int i = 0; i < senders * kDepth; ++i) receive(i);
  }

  [[nodiscard]] bool over() const { return MPI_Wtime() >= start_ + seconds_; }
  // What bytes that arrive now add to a rate.
  [[nodiscard]] double credit(double bytes) const {
    return MPI_Wtime() >= start_ && !over() ? bytes / seconds_ / 1e6 : 0;
  }
  [[nodiscard]] const std::vector<double>& rates() const { return rates_; }

  // Returns false once all streams have ended.
  bool poll() {
    for (; stopped_ < static_cast<int>(rates_.size()) && over(); ++stopped_) {
      MPI_Send(nullptr, 0, MPI_BYTE, stopped_ + 1, kStop, MPI_COMM_WORLD);
    }
    int index = 0;
    int done = 0;
    int words = 0;
    MPI_Status status;
    MPI_Testany(static_cast<int>(requests_.size()), requests_.data(), &index, &done, &status);
    if (done == 0 || index == MPI_UNDEFINED) return done == 0;
    MPI_Get_count(&status, MPI_UINT64_T, &words);
    if (words == 0) return true;
    require(buffers_[index] == expected_[index / kDepth], "a message arrived wrong");
    rates_[index / kDepth] += credit(8.0 * words);
    std::ranges::fill(buffers_[index], 0);
    receive(index);
    return true;
  }

 private:
  void receive(int index) {
    MPI_Irecv(buffers_[index].data(), kStreamedWords, MPI_UINT64_T, 1 + index / kDepth, kData,
              MPI_COMM_WORLD, &requests_[index]);
  }

  double start_;
  double seconds_;
  int stopped_ = 0;
  std::vector<double> rates_;
  std::vector<Words> expected_;
  std::vector<Words> buffers_;
  std::vector<MPI_Request> requests_;
};

void incast(int rank, int size, double seconds) {
  const int prober = size - 1;
  if (rank != 0) return rank == prober ? probe() : stream(rank);
  Sink sink{size - 2, seconds};
  for (std::uint64_t more = 1; sink.poll() || more != 0;) {
    int asked = 0;
    MPI_Iprobe(prober, kSmall, MPI_COMM_WORLD, &asked, MPI_STATUS_IGNORE);
    if (asked == 0) continue;
    MPI_Recv(&more, 1, MPI_UINT64_T, prober, kSmall, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    more = sink.over() ? 0 : 1;
    MPI_Send(&more, 1, MPI_UINT64_T, prober, kSmall, MPI_COMM_WORLD);
  }
  const double total = std::accumulate(sink.rates().begin(), sink.rates().end(), 0.0);
  const auto [least, most] = std::ranges::minmax(sink.rates());
  std::printf("goodput %.2f\nleast %.3f\nmost %.3f\n", total, least * (size - 2) / total,
              most * (size - 2) / total);
}

void share(int rank, double seconds, const char* text) {
  sockaddr_in address{.sin_family = AF_INET, .sin_port = 0, .sin_addr = {}, .sin_zero = {}};
  auto* const any = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const int own = socket(AF_INET, SOCK_STREAM, 0);
  require(inet_pton(AF_INET, text, &address.sin_addr) == 1, "that is no IPv4 address");
  require(rank != 0 || (bind(own, any, size) == 0 && listen(own, 1) == 0 &&
                        getsockname(own, any, &size) == 0),
          "cannot listen on that address");
  MPI_Bcast(&address, sizeof address, MPI_BYTE, 0, MPI_COMM_WORLD);
  std::vector<char> block(1 << 16);
  if (rank == 1) stream(rank);
  if (rank == 2) {
    require(connect(own, any, size) == 0, "cannot connect by TCP");
    while (send(own, block.data(), block.size(), MSG_NOSIGNAL) > 0) {
    }
  }
  if (rank == 0) {
    const int connection = accept(own, nullptr, nullptr);
    Sink sink{1, seconds};
    double tcp = 0;
    while (sink.poll()) {
      const ssize_t got = recv(connection, block.data(), block.size(), MSG_DONTWAIT);
      if (got > 0) tcp += sink.credit(static_cast<double>(got));
      // On a busy machine a rank that spins loses its core for many round trips at a time.
      if (got <= 0) usleep(20);
    }
    close(connection);
    std::printf("mpi %.2f\ntcp %.2f\n", sink.rates().front(), tcp);
  }
  close(own);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int rank = world_rank();
  const int size = world_size();
  const double seconds = argc >= 3 ? std::strtod(argv[2], nullptr) : 0;
  const std::string_view mode = seconds > 0 ? argv[1] : "";
  if (mode != "share") keep_apart(rank);
  if (mode == "share" || (rank != 0 && mode != "loss")) wake_promptly();
  doze_at_barrier();
  if (mode == "loss" && size == 2) {
    ping_pong(rank, seconds);
    pass_windows(rank, seconds);
  } else if (mode == "incast" && size >= 3) {
    incast(rank, size, seconds);
  } else {
    require(mode == "share" && size == 3 && argc == 4, "usage: see contrib/hardship");
    share(rank, seconds, argv[3]);
  }
  std::fflush(stdout);
  doze_at_barrier();
  MPI_Finalize();
}
