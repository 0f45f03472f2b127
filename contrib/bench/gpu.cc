// The program of contrib/gpu-check. Two ranks check messages, collectives and one-sided calls from
// a GPU's memory, and then time messages beside copying them through the host by hand.
#include <dlfcn.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "contrib/bench/world.h"

namespace {

constexpr int kMostInts = 4 << 20;
constexpr std::size_t kMostBytes = std::size_t{kMostInts} * sizeof(int);
constexpr int kRounds = 7;
constexpr int kWindow = 4;  // Messages in flight, for the bandwidth.

using Ints = std::vector<int>;

[[noreturn]] void quit(const std::string& text) {
  std::fprintf(stderr, "gpu-check: %s\n", text.c_str());
  MPI_Abort(MPI_COMM_WORLD, 1);
  std::abort();
}

// It uses the driver as a program would, and none of Roceway's code. Each call has CUDA's name and
// HIP's.
class Gpu {
 public:
  explicit Gpu(int rank) {
    library_ = dlopen("libcuda.so.1", RTLD_NOW);
    is_cuda_ = library_ != nullptr && attempt("cuInit", "", 0U) == 0;
    for (const char* const version : {"", ".7", ".6", ".5"}) {
      if (!is_cuda_) library_ = dlopen((std::string{"libamdhip64.so"} + version).c_str(), RTLD_NOW);
      if (library_ != nullptr) break;
    }
    int devices = 0;
    if (library_ == nullptr || attempt("cuDeviceGetCount", "hipGetDeviceCount", &devices) != 0 ||
        devices == 0) {
      quit("neither CUDA nor HIP finds a GPU here; use --stand-in to run without one");
    }
    int device = 0;
    call("cuDeviceGet", "hipDeviceGet", &device, rank % devices);
    call("cuDeviceGetName", "hipDeviceGetName", name_.data(), 255, device);
    void* context = nullptr;
    if (is_cuda_) call("cuDevicePrimaryCtxRetain", "", &context, device);
    is_cuda_ ? call("cuCtxPushCurrent_v2", "", context) : call("", "hipSetDevice", device);
  }

  [[nodiscard]] const char* name() const { return name_.data(); }

  // The last two give null where the driver lacks such memory.
  [[nodiscard]] int* own_memory() const { return required(allocate("cuMemAlloc_v2", "hipMalloc")); }
  [[nodiscard]] int* pinned_memory() const {
    return required(allocate("cuMemHostAlloc", "hipHostMalloc", 0U));
  }
  [[nodiscard]] int* managed_memory() const {
    return allocate("cuMemAllocManaged", "hipMallocManaged", 1U);
  }
  [[nodiscard]] int* pooled_memory() const {
    return allocate("cuMemAllocAsync", "hipMallocAsync", static_cast<void*>(nullptr));
  }

  // From pinned memory, or to it, the copy has been made when this returns.
  void copy(void* to, const void* from, std::size_t size) const {
    is_cuda_ ? call("cuMemcpy", "", to, from, size) : call("", "hipMemcpy", to, from, size, 4U);
  }
  void write(int* to, const Ints& values) const {
    copy(to, values.data(), values.size() * sizeof(int));
    call("cuCtxSynchronize", "hipDeviceSynchronize");
  }
  [[nodiscard]] Ints read(const int* from, std::size_t count) const {
    Ints values(count);
    copy(values.data(), from, count * sizeof(int));
    return values;
  }

 private:
  template <typename... Arguments>
  int attempt(const char* cuda, const char* hip, Arguments... arguments) const {
    void* const function = dlsym(library_, is_cuda_ || *hip == '\0' ? cuda : hip);
    return function != nullptr ? reinterpret_cast<int (*)(Arguments...)>(function)(arguments...)
                               : -1;
  }
  template <typename... Arguments>
  void call(const char* cuda, const char* hip, Arguments... arguments) const {
    if (const int status = attempt(cuda, hip, arguments...); status != 0) {
      quit(std::string{is_cuda_ ? cuda : hip} + " gave error " + std::to_string(status));
    }
  }
  template <typename... Last>
  int* allocate(const char* cuda, const char* hip, Last... last) const {
    int* memory = nullptr;
    return attempt(cuda, hip, &memory, kMostBytes, last...) == 0 ? memory : nullptr;
  }
  static int* required(int* memory) {
    if (memory == nullptr) quit("the driver has no memory left");
    return memory;
  }

  void* library_ = nullptr;
  bool is_cuda_ = false;
  std::array<char, 256> name_{};
};

Ints numbers(int count, int first, int step = 1) {
  Ints values(count);
  for (int i = 0; i < count; ++i) values[i] = first + i * step;
  return values;
}

// `out` and `in` lie in the memory that is checked.
void check_calls(const Gpu& gpu, int rank, const std::string& kind, int* out, int* in) {
  const int peer = 1 - rank;
  for (const int count : {1, 1001, 70'001, kMostInts / 2 - 1}) {
    const auto check = [&](const char* what, const Ints& expected, auto call) {
      gpu.write(out, numbers(count, rank));
      gpu.write(in, Ints(expected.size(), -1));
      call();
      if (gpu.read(in, expected.size()) != expected) {
        quit("WRONG RESULT of " + std::string{what} + ", " + std::to_string(count) + " ints in " +
             kind + " memory");
      }
    };
    check("MPI_Sendrecv", numbers(count, peer), [&] {
      MPI_Sendrecv(out, count, MPI_INT, peer, 0, in, count, MPI_INT, peer, 0, MPI_COMM_WORLD,
                   MPI_STATUS_IGNORE);
    });
    Ints spaced(2 * static_cast<std::size_t>(count), -1);
    for (int i = 0; i < count; ++i) spaced[2 * static_cast<std::size_t>(i)] = peer + i;
    check("a receive with gaps", spaced, [&] {
      MPI_Datatype every_other = MPI_DATATYPE_NULL;
      MPI_Type_vector(count, 1, 2, MPI_INT, &every_other);
      MPI_Type_commit(&every_other);
      MPI_Sendrecv(out, count, MPI_INT, peer, 0, in, 1, every_other, peer, 0, MPI_COMM_WORLD,
                   MPI_STATUS_IGNORE);
      MPI_Type_free(&every_other);
    });
    check("MPI_Allreduce", numbers(count, 1, 2),
          [&] { MPI_Allreduce(out, in, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD); });
    check("MPI_Iallreduce", numbers(count, 1), [&] {
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Iallreduce(out, in, count, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    });
    check("MPI_Put and MPI_Get", numbers(count, rank), [&] {
      Ints exposed(count);
      MPI_Win window = MPI_WIN_NULL;
      MPI_Win_create(exposed.data(), static_cast<MPI_Aint>(count * sizeof(int)), sizeof(int),
                     MPI_INFO_NULL, MPI_COMM_WORLD, &window);
      MPI_Win_fence(0, window);
      MPI_Put(out, count, MPI_INT, peer, 0, count, MPI_INT, window);
      MPI_Win_fence(0, window);
      MPI_Get(in, count, MPI_INT, peer, 0, count, MPI_INT, window);
      MPI_Win_fence(0, window);
      MPI_Win_free(&window);
    });
  }
}

class Timer {
 public:
  Timer(const Gpu& gpu, int rank)
      : gpu_{gpu}, rank_{rank}, own_{gpu.own_memory()}, pinned_{gpu.pinned_memory()} {}

  void print_row(int size) const {
    std::array<std::vector<double>, 4> times;
    for (int round = 0; round < kRounds; ++round) {
      for (int i = 0; i < 4; ++i)
        times.at(i).push_back(seconds(size, i < 2 ? 1 : kWindow, i % 2 != 0));
    }
    std::array<double, 4> median{};
    for (std::size_t i = 0; i < times.size(); ++i) {
      std::ranges::sort(times.at(i));
      median.at(i) = times.at(i)[kRounds / 2];
    }
    if (rank_ != 0) return;
    std::printf("%8d %10.1f %10.1f %6.2f %10.1f %10.1f %6.2f\n", size, median[0] * 1e6,
                median[1] * 1e6, median[0] / median[1], size / median[2] / 1e6,
                size / median[3] / 1e6, median[3] / median[2]);
  }

 private:
  // Of one message, where the ranks take turns to send `window` of them.
  [[nodiscard]] double seconds(int size, int window, bool by_hand) const {
    const int turns = size > 65536 ? 20 : 200;
    double start = 0;
    for (int turn = -2; turn < turns; ++turn) {
      if (turn == 0) start = MPI_Wtime();
      move(size, window, by_hand, (turn & 1) == rank_);
    }
    return (MPI_Wtime() - start) / (turns * window);
  }

  void move(int size, int window, bool by_hand, bool sends) const {
    std::array<MPI_Request, kWindow> requests{};
    const auto part = [size](int* memory, int i) { return memory + std::ptrdiff_t{i} * size / 4; };
    for (int i = 0; i < window; ++i) {
      int* const buffer = part(by_hand ? pinned_ : own_, i);
      if (sends && by_hand) gpu_.copy(buffer, part(own_, i), size);
      sends ? MPI_Isend(buffer, size, MPI_BYTE, 1 - rank_, 0, MPI_COMM_WORLD, &requests.at(i))
            : MPI_Irecv(buffer, size, MPI_BYTE, 1 - rank_, 0, MPI_COMM_WORLD, &requests.at(i));
    }
    for (int i = 0; i < window; ++i) {
      MPI_Wait(&requests.at(i), MPI_STATUS_IGNORE);
      if (!sends && by_hand) gpu_.copy(part(own_, i), part(pinned_, i), size);
    }
  }

  const Gpu& gpu_;
  int rank_;
  int* own_;
  int* pinned_;
};

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int rank = world_rank();
  const int ranks = world_size();
  if (ranks != 2) quit("it needs two ranks");
  const Gpu gpu{rank};
  if (rank == 0) std::printf("GPU of rank 0: %s\n", gpu.name());
  for (const auto& [kind, allocate] :
       {std::pair{"device", &Gpu::own_memory}, std::pair{"managed", &Gpu::managed_memory},
        std::pair{"pooled", &Gpu::pooled_memory}}) {
    int* const out = (gpu.*allocate)();
    int* const in = (gpu.*allocate)();
    int exists = out != nullptr && in != nullptr ? 1 : 0;
    MPI_Allreduce(MPI_IN_PLACE, &exists, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (exists != 0) check_calls(gpu, rank, kind, out, in);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
      std::printf("%s memory: %s\n", kind,
                  exists != 0 ? "all results are right" : "the driver has none");
  }
  if (rank == 0) std::puts("   bytes latency/us    by hand  ratio       MB/s    by hand  ratio");
  const Timer timer{gpu, rank};
  for (const int size : {8, 4 << 10, 64 << 10, 1 << 20, 4 << 20}) timer.print_row(size);
  MPI_Finalize();
}
