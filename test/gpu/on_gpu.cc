// When it is preloaded, this library makes any MPI program pass its buffers as a stand-in GPU's.
//
// STAND_IN_GPU is the path of the driver. It is loaded at the first call with a buffer, so after
// MPI_Init. Each buffer gets one of the kinds of memory by chance. If STAND_IN_GPU_MIXED is set,
// the host's is among them.
#include <dlfcn.h>
#include <mpi.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <type_traits>

#include "test/gpu/stand_in/memory.h"

namespace {

using namespace roceway::stand_in_gpu;

bool start_driver() noexcept {
  const char* const path = std::getenv("STAND_IN_GPU");
  void* const driver = path != nullptr ? dlopen(path, RTLD_NOW) : nullptr;
  if (driver == nullptr) {
    std::fputs("STAND_IN_GPU names no driver that can be loaded\n", stderr);
    std::abort();
  }
  int devices = 0;
  if (void* const start = dlsym(driver, "cuInit"))
    return reinterpret_cast<int (*)(unsigned)>(start)(0) == 0;
  return reinterpret_cast<int (*)(int*)>(dlsym(driver, "hipGetDeviceCount"))(&devices) == 0;
}

// The kinds follow from the rank and the number of the buffer.
Kind next_kind() noexcept {
  static const unsigned first =
      start_driver() && std::getenv("STAND_IN_GPU_MIXED") != nullptr ? 0 : 1;
  static std::atomic<std::uint64_t> count = [] {
    const char* const rank = std::getenv("PMIX_RANK");
    return rank != nullptr ? std::strtoull(rank, nullptr, 10) << 32 : 0;
  }();
  std::uint64_t mixed = ++count * 0x9e37'79b9'7f4a'7c15;
  mixed = (mixed ^ mixed >> 29) * 0xbf58'476d'1ce4'e5b9;
  return static_cast<Kind>(first + (mixed >> 40) % (kKinds - first));
}

template <typename Argument>
Argument on_gpu(Argument argument) noexcept {
  if constexpr (std::is_same_v<Argument, void*> || std::is_same_v<Argument, const void*>) {
    // A null buffer is left for Open MPI to refuse, or is MPI_BOTTOM.
    const bool is_plain = argument != nullptr && argument != MPI_IN_PLACE &&
                          kind_of(reinterpret_cast<std::uint64_t>(argument)) == Kind::kHost;
    if (is_plain) return marked(argument, next_kind());
  }
  return argument;
}

template <auto Function>
struct Marking;

template <typename... Parameters, int (*Function)(Parameters...)>
struct Marking<Function> {
  static int call(Parameters... arguments) { return Function(on_gpu(arguments)...); }

  // Open MPI 4.1 has the persistent collectives as an extension, and one build runs on both
  // releases.
  static int initialise(const char* name, const char* extension, Parameters... arguments,
                        MPI_Info info, MPI_Request* request) {
    void* const standard = dlsym(RTLD_NEXT, name);
    using Init = int (*)(Parameters..., MPI_Info, MPI_Request*);
    return reinterpret_cast<Init>(standard != nullptr ? standard : dlsym(RTLD_NEXT, extension))(
        on_gpu(arguments)..., info, request);
  }
  template <const char* const* Names>
  static int persistent(Parameters... arguments, MPI_Info info, MPI_Request* request) {
    return initialise(Names[0], Names[1], arguments..., info, request);
  }
};

}  // namespace

// An indirect function takes its parameters from the template, and needs no list of its own.
#define DEFINE_AS(name, ...)                                                    \
  extern "C" {                                                                  \
  [[gnu::used]] static auto resolve_##name() { return &__VA_ARGS__; }           \
  [[gnu::visibility("default"),                                                 \
    gnu::ifunc("resolve_" #name)]] decltype(__VA_ARGS__) own_##name asm(#name); \
  }
#define MARK(name) DEFINE_AS(MPI_##name, Marking<PMPI_##name>::call)
#define MARK_COLLECTIVE(blocking, nonblocking)                                                     \
  MARK(blocking)                                                                                   \
  MARK(nonblocking)                                                                                \
  constexpr const char* k##blocking##Names[]{"MPI_" #blocking "_init", "MPIX_" #blocking "_init"}; \
  DEFINE_AS(MPI_##blocking##_init, Marking<PMPI_##blocking>::persistent<k##blocking##Names>)

// NOLINTBEGIN(readability-identifier-naming)
MARK(Send)
MARK(Bsend)
MARK(Ssend)
MARK(Rsend)
MARK(Isend)
MARK(Ibsend)
MARK(Issend)
MARK(Irsend)
MARK(Send_init)
MARK(Bsend_init)
MARK(Ssend_init)
MARK(Rsend_init)
MARK(Recv)
MARK(Irecv)
MARK(Recv_init)
MARK(Mrecv)
MARK(Imrecv)
MARK(Sendrecv)
MARK(Reduce_local)
MARK(Put)
MARK(Get)
MARK(Accumulate)
MARK(Get_accumulate)
MARK(Fetch_and_op)
MARK(Compare_and_swap)
MARK(Rput)
MARK(Rget)
MARK(Raccumulate)
MARK(Rget_accumulate)
MARK_COLLECTIVE(Allgather, Iallgather)
MARK_COLLECTIVE(Allgatherv, Iallgatherv)
MARK_COLLECTIVE(Allreduce, Iallreduce)
MARK_COLLECTIVE(Alltoall, Ialltoall)
MARK_COLLECTIVE(Alltoallv, Ialltoallv)
MARK_COLLECTIVE(Alltoallw, Ialltoallw)
MARK_COLLECTIVE(Bcast, Ibcast)
MARK_COLLECTIVE(Exscan, Iexscan)
MARK_COLLECTIVE(Gather, Igather)
MARK_COLLECTIVE(Gatherv, Igatherv)
MARK_COLLECTIVE(Reduce, Ireduce)
MARK_COLLECTIVE(Reduce_scatter, Ireduce_scatter)
MARK_COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block)
MARK_COLLECTIVE(Scan, Iscan)
MARK_COLLECTIVE(Scatter, Iscatter)
MARK_COLLECTIVE(Scatterv, Iscatterv)
MARK_COLLECTIVE(Neighbor_allgather, Ineighbor_allgather)
MARK_COLLECTIVE(Neighbor_allgatherv, Ineighbor_allgatherv)
MARK_COLLECTIVE(Neighbor_alltoall, Ineighbor_alltoall)
MARK_COLLECTIVE(Neighbor_alltoallv, Ineighbor_alltoallv)
MARK_COLLECTIVE(Neighbor_alltoallw, Ineighbor_alltoallw)
// NOLINTEND(readability-identifier-naming)
