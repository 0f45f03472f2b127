// Every collective in every form and on every kind of communicator, on a GPU. The expected result
// is that of the same call in the host's memory.
#include <numeric>
#include <vector>

#include "test/gpu/stand_in/memory.h"
#include "test/mpi/harness/forms.h"
#include "test/mpi/harness/sanitizers.h"
#include "test/mpi/harness/stand_in_gpu.h"

namespace roceway::mpi_test {
namespace {

using stand_in_gpu::Kind;
using Words = std::vector<int>;

constexpr int kBlock = 3;  // The most elements for one peer.
constexpr int kMostPeers = 4;

// Two ints with a gap between them, and another after.
class GappedPair {
 public:
  GappedPair() {
    MPI_Datatype pair = MPI_DATATYPE_NULL;
    MPI_Type_vector(2, 1, 2, MPI_INT, &pair);
    MPI_Type_create_resized(pair, 0, kExtent, &type_);
    MPI_Type_commit(&type_);
    MPI_Type_free(&pair);
  }
  GappedPair(const GappedPair&) = delete;
  GappedPair& operator=(const GappedPair&) = delete;
  ~GappedPair() { MPI_Type_free(&type_); }
  operator MPI_Datatype() const { return type_; }

  static constexpr int kExtent = 4 * sizeof(int);

 private:
  MPI_Datatype type_ = MPI_DATATYPE_NULL;
};

// `call` gets a form and the two buffers. The call is run on the host, and then with the ranks'
// buffers in different kinds of memory.
template <typename Call>
void compare(const char* name, Call call) {
  const int rank = Group{MPI_COMM_WORLD}.rank;
  for (const Form form : kForms) {
    const auto run = [&](unsigned in_kind, unsigned out_kind) {
      Words both(std::size_t{2} * kMostPeers * kBlock * GappedPair::kExtent);
      std::iota(both.begin(), both.end(), 10'000 * rank);
      call(form, stand_in_gpu::marked(both.data(), static_cast<Kind>(in_kind)),
           stand_in_gpu::marked(both.data() + both.size() / 2, static_cast<Kind>(out_kind)));
      return both;
    };
    const Words expected = run(0, 0);
    for (unsigned turn = 0; turn < stand_in_gpu::kKinds; ++turn) {
      const Context context{"%s, form %d, turn %u", name, static_cast<int>(form), turn};
      CHECK(run((turn + rank) % stand_in_gpu::kKinds,
                (turn + 2 * rank + 1) % stand_in_gpu::kKinds) == expected);
    }
  }
}

#define COMPARE(Name, name, ...)                                      \
  compare(#Name, [&](Form form, [[maybe_unused]] int* in, int* out) { \
    CALL(form, Name, name, __VA_ARGS__);                              \
  })

// The blocks lie in the reverse order of their peers, with room between them.
struct Blocks {
  explicit Blocks(MPI_Datatype type) : types(kMostPeers, type) {
    for (int peer = 0; peer < kMostPeers; ++peer) {
      places.push_back((kMostPeers - 1 - peer) * (kBlock + 1));
      bytes.push_back(places.back() * GappedPair::kExtent);
    }
    addresses.assign(bytes.begin(), bytes.end());
  }

  Words counts = Words(kMostPeers, kBlock);
  Words places;
  Words bytes;
  std::vector<MPI_Aint> addresses;
  std::vector<MPI_Datatype> types;
};

// `root` is what this rank passes as the root, which differs in an intercommunicator.
void compare_all(MPI_Comm comm, int root) {
  const GappedPair type;
  const Blocks blocks{type};
  const int* const counts = blocks.counts.data();
  const int* const places = blocks.places.data();
  COMPARE(Bcast, bcast, out, kBlock, type, root, comm);
  COMPARE(Gather, gather, in, 2 * kBlock, MPI_INT, out, kBlock, type, root, comm);
  COMPARE(Gatherv, gatherv, in, kBlock, type, out, counts, places, type, root, comm);
  COMPARE(Scatter, scatter, in, kBlock, type, out, 2 * kBlock, MPI_INT, root, comm);
  COMPARE(Scatterv, scatterv, in, counts, places, type, out, kBlock, type, root, comm);
  COMPARE(Allgather, allgather, in, kBlock, type, out, kBlock, type, comm);
  COMPARE(Allgatherv, allgatherv, in, kBlock, type, out, counts, places, type, comm);
  COMPARE(Alltoall, alltoall, in, kBlock, type, out, 2 * kBlock, MPI_INT, comm);
  COMPARE(Alltoallv, alltoallv, in, counts, places, type, out, counts, places, type, comm);
  // With one rank, Open MPI takes these places for extents and not for bytes, and overruns any
  // buffer.
  if (comm != MPI_COMM_SELF)
    COMPARE(Alltoallw, alltoallw, in, counts, blocks.bytes.data(), blocks.types.data(), out, counts,
            blocks.bytes.data(), blocks.types.data(), comm);
  COMPARE(Reduce, reduce, in, out, kBlock, MPI_INT, MPI_SUM, root, comm);
  COMPARE(Allreduce, allreduce, in, out, kBlock, MPI_INT, MPI_SUM, comm);
  COMPARE(Allreduce, allreduce, in, out, 0, MPI_INT, MPI_SUM, comm);
  COMPARE(Reduce_scatter, reduce_scatter, in, out, counts, MPI_INT, MPI_SUM, comm);
  COMPARE(Reduce_scatter_block, reduce_scatter_block, in, out, kBlock, MPI_INT, MPI_SUM, comm);
}

WORLD_CASE(every_collective, within_a_communicator) {
  start_stand_in_gpu();
  CHECK_LE(world.size, kMostPeers);
  compare_all(world.comm, world.size - 1);
  compare_all(MPI_COMM_SELF, 0);
  COMPARE(Scan, scan, in, out, kBlock, MPI_INT, MPI_SUM, world.comm);
  COMPARE(Exscan, exscan, in, out, kBlock, MPI_INT, MPI_SUM, world.comm);
  compare("Reduce_local", [](Form /*form*/, int* in, int* out) {
    MPI_Reduce_local(in, out, kBlock, MPI_INT, MPI_SUM);
  });
}

WORLD_CASE(every_collective, between_two_groups) {
  start_stand_in_gpu();
  const int side = world.rank % 2;
  MPI_Comm own = MPI_COMM_NULL;
  MPI_Comm both = MPI_COMM_NULL;
  MPI_Comm_split(world.comm, side, 0, &own);
  {
    const IgnoredLeaks ignored;  // Open MPI leaks a name whenever it adds ranks to a PML.
    MPI_Intercomm_create(own, 0, world.comm, 1 - side, 0, &both);
  }
  const int as_root = world.rank == 0 ? MPI_ROOT : MPI_PROC_NULL;
  compare_all(both, side == 0 ? as_root : 0);
  MPI_Comm_free(&both);
  MPI_Comm_free(&own);
}

WORLD_CASE(every_collective, in_place) {
  start_stand_in_gpu();
  MPI_Comm comm = world.comm;
  const GappedPair type;
  const Blocks blocks{type};
  const int* const counts = blocks.counts.data();
  const int* const places = blocks.places.data();
  const auto at_root = [&](int* buffer) { return world.rank == 0 ? MPI_IN_PLACE : buffer; };
  COMPARE(Gather, gather, at_root(in), kBlock, type, out, kBlock, type, 0, comm);
  COMPARE(Gatherv, gatherv, at_root(in), kBlock, type, out, counts, places, type, 0, comm);
  COMPARE(Scatter, scatter, in, kBlock, type, at_root(out), kBlock, type, 0, comm);
  COMPARE(Scatterv, scatterv, in, counts, places, type, at_root(out), kBlock, type, 0, comm);
  COMPARE(Allgather, allgather, MPI_IN_PLACE, 0, type, out, kBlock, type, comm);
  COMPARE(Allgatherv, allgatherv, MPI_IN_PLACE, 0, type, out, counts, places, type, comm);
  COMPARE(Alltoall, alltoall, MPI_IN_PLACE, 0, type, out, kBlock, type, comm);
  COMPARE(Alltoallv, alltoallv, MPI_IN_PLACE, counts, places, MPI_INT, out, counts, places, MPI_INT,
          comm);
  COMPARE(Reduce, reduce, at_root(in), out, kBlock, MPI_INT, MPI_SUM, 0, comm);
  COMPARE(Allreduce, allreduce, MPI_IN_PLACE, out, kBlock, MPI_INT, MPI_SUM, comm);
  COMPARE(Scan, scan, MPI_IN_PLACE, out, kBlock, MPI_INT, MPI_SUM, comm);
  COMPARE(Exscan, exscan, MPI_IN_PLACE, out, kBlock, MPI_INT, MPI_SUM, comm);
}

// For one of these places, the shadows of the two buffers would have the same address.
WORLD_CASE(every_collective, block_may_lie_at_any_distance_from_its_buffer) {
  start_stand_in_gpu();
  const int one = 1;
  for (int place = -20'000; place < 20'000; ++place) {
    const int in = place + world.rank + 1;
    int out = ~in;
    CALL(Form::kNonblocking, Gatherv, gatherv, stand_in_gpu::marked(&in, Kind::kFirstDevice), 1,
         MPI_INT, stand_in_gpu::marked(&out, Kind::kFirstDevice) - place, &one, &place, MPI_INT, 0,
         MPI_COMM_SELF);
    CHECK_EQ(out, in);
  }
}

// The ranks at the ends of the line have a neighbour that is MPI_PROC_NULL.
WORLD_CASE(every_collective, among_neighbours) {
  start_stand_in_gpu();
  const int periodic = 0;
  MPI_Comm line = MPI_COMM_NULL;
  MPI_Cart_create(world.comm, 1, &world.size, &periodic, 0, &line);
  const GappedPair type;
  const Blocks blocks{type};
  const int* const counts = blocks.counts.data();
  const int* const places = blocks.places.data();
  COMPARE(Neighbor_allgather, neighbor_allgather, in, kBlock, type, out, kBlock, type, line);
  COMPARE(Neighbor_allgatherv, neighbor_allgatherv, in, kBlock, type, out, counts, places, type,
          line);
  COMPARE(Neighbor_alltoall, neighbor_alltoall, in, kBlock, type, out, kBlock, type, line);
  COMPARE(Neighbor_alltoallv, neighbor_alltoallv, in, counts, places, type, out, counts, places,
          type, line);
  COMPARE(Neighbor_alltoallw, neighbor_alltoallw, in, counts, blocks.addresses.data(),
          blocks.types.data(), out, counts, blocks.addresses.data(), blocks.types.data(), line);
  MPI_Comm_free(&line);
}

}  // namespace
}  // namespace roceway::mpi_test
