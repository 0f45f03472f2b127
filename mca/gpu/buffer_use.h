// Which parts of its buffers each collective reads and writes on this rank, by MPI's rules.
#pragma once

#include <numeric>
#include <type_traits>

#include "mca/gpu/shadow.h"
#include "ompi/communicator/communicator.h"

extern "C" int mca_topo_base_neighbor_count(ompi_communicator_t* communicator, int* in, int* out);

namespace roceway::mca::buffer_use {

using Type = ompi_datatype_t*;
using Use = Shadow::Use;

// A block for each peer. With one datatype their places are in its extents, and with a datatype for
// each peer they are in bytes.
template <typename Place, typename Types>
struct Blocks {
  std::size_t peers;
  const int* counts;
  const Place* places;
  Types types;
};
template <typename Place, typename Types>
Blocks(std::size_t, const int*, const Place*, Types) -> Blocks<Place, Types>;

class Call : public Shadows {
 public:
  struct Degrees {
    std::size_t in;
    std::size_t out;
  };

  explicit Call(ompi_communicator_t* communicator) noexcept : communicator_{communicator} {}

  [[nodiscard]] int rank() const noexcept { return ompi_comm_rank(communicator_); }
  [[nodiscard]] std::size_t ranks() const noexcept { return ompi_comm_size(communicator_); }
  [[nodiscard]] std::size_t peers() const noexcept {
    return OMPI_COMM_IS_INTER(communicator_) ? ompi_comm_remote_size(communicator_) : ranks();
  }
  [[nodiscard]] bool is_root(int root) const noexcept {
    return root == (OMPI_COMM_IS_INTER(communicator_) ? MPI_ROOT : rank());
  }
  [[nodiscard]] Degrees degrees() const noexcept {
    int in = 0;
    int out = 0;
    mca_topo_base_neighbor_count(communicator_, &in, &out);
    return {static_cast<std::size_t>(in), static_cast<std::size_t>(out)};
  }

  template <typename... Extent>
  void reads(const void* in, Extent... extent) {
    if (in != MPI_IN_PLACE) add(input, Use::kRead, in, extent...);
  }
  // The output is copied to the host too. That serves a call in place, and keeps what no message
  // overwrites: the block of a neighbour that is MPI_PROC_NULL, or the end of a block for which
  // less is sent.
  template <typename... Extent>
  void receives(void* out, Extent... extent) {
    if (out != MPI_IN_PLACE) add(output, Use::kBoth, out, extent...);
  }
  void reduces(const void* in, std::size_t in_count, void* out, std::size_t out_count, Type type) {
    if (in != MPI_IN_PLACE) {
      input.add(in, in_count, type, Use::kRead);
    } else {
      output.add(out, in_count, type, Use::kRead);
    }
    output.add(out, out_count, type, Use::kWritten);
  }

 private:
  static void add(Shadow& shadow, Use use, const void* base, std::size_t count, Type type) {
    shadow.add(base, count, type, use);
  }
  template <typename Place, typename Types>
  static void add(Shadow& shadow, Use use, const void* base, Blocks<Place, Types> blocks) {
    for (std::size_t i = 0; i < blocks.peers; ++i) {
      if constexpr (std::is_same_v<Types, Type>) {
        shadow.add(element_at(base, blocks.places[i], blocks.types), blocks.counts[i], blocks.types,
                   use);
      } else {
        shadow.add(byte_at(base, blocks.places[i]), blocks.counts[i], blocks.types[i], use);
      }
    }
  }

  ompi_communicator_t* communicator_;
};

// Whether this rank sends to the root or receives from it. In an intercommunicator, the ranks of
// the root's group give MPI_ROOT or MPI_PROC_NULL.
constexpr bool is_member(int root) noexcept { return root >= 0; }

// Each function below has the parameters of its collective, up to the communicator.

inline void allgather(Call& call, const void* in, int in_count, Type in_type, void* out,
                      int out_count, Type out_type) {
  call.reads(in, in_count, in_type);
  call.receives(out, call.peers() * out_count, out_type);
}

inline void allgatherv(Call& call, const void* in, int in_count, Type in_type, void* out,
                       const int* counts, const int* places, Type out_type) {
  call.reads(in, in_count, in_type);
  call.receives(out, Blocks{call.peers(), counts, places, out_type});
}

inline void allreduce(Call& call, const void* in, void* out, int count, Type type,
                      ompi_op_t* /*op*/) {
  call.reduces(in, count, out, count, type);
}

inline void alltoall(Call& call, const void* in, int in_count, Type in_type, void* out,
                     int out_count, Type out_type) {
  call.reads(in, call.peers() * in_count, in_type);
  call.receives(out, call.peers() * out_count, out_type);
}

inline void alltoallv(Call& call, const void* in, const int* in_counts, const int* in_places,
                      Type in_type, void* out, const int* out_counts, const int* out_places,
                      Type out_type) {
  call.reads(in, Blocks{call.peers(), in_counts, in_places, in_type});
  call.receives(out, Blocks{call.peers(), out_counts, out_places, out_type});
}

inline void alltoallw(Call& call, const void* in, const int* in_counts, const int* in_places,
                      const Type* in_types, void* out, const int* out_counts, const int* out_places,
                      const Type* out_types) {
  call.reads(in, Blocks{call.peers(), in_counts, in_places, in_types});
  call.receives(out, Blocks{call.peers(), out_counts, out_places, out_types});
}

inline void bcast(Call& call, void* buffer, int count, Type type, int root) {
  if (call.is_root(root)) {
    call.output.add(buffer, count, type, Use::kRead);
  } else if (is_member(root)) {
    call.receives(buffer, count, type);
  }
}

inline void exscan(Call& call, const void* in, void* out, int count, Type type, ompi_op_t* /*op*/) {
  // Rank 0 gets no result, though Open MPI may use its buffer.
  call.reduces(in, count, out, call.rank() != 0 ? count : 0, type);
  call.output.add(out, count, type, Use::kNone);
}

inline void gather(Call& call, const void* in, int in_count, Type in_type, void* out, int out_count,
                   Type out_type, int root) {
  if (is_member(root)) call.reads(in, in_count, in_type);
  if (call.is_root(root)) call.receives(out, call.peers() * out_count, out_type);
}

inline void gatherv(Call& call, const void* in, int in_count, Type in_type, void* out,
                    const int* counts, const int* places, Type out_type, int root) {
  if (is_member(root)) call.reads(in, in_count, in_type);
  if (call.is_root(root)) call.receives(out, Blocks{call.peers(), counts, places, out_type});
}

inline void reduce(Call& call, const void* in, void* out, int count, Type type, ompi_op_t* /*op*/,
                   int root) {
  call.reduces(in, is_member(root) ? count : 0, out, call.is_root(root) ? count : 0, type);
}

inline void reduce_scatter(Call& call, const void* in, void* out, const int* counts, Type type,
                           ompi_op_t* /*op*/) {
  const std::size_t total = std::accumulate(counts, counts + call.ranks(), std::size_t{0});
  call.reduces(in, total, out, counts[call.rank()], type);
}

inline void reduce_scatter_block(Call& call, const void* in, void* out, int count, Type type,
                                 ompi_op_t* /*op*/) {
  call.reduces(in, call.ranks() * count, out, count, type);
}

inline void scan(Call& call, const void* in, void* out, int count, Type type, ompi_op_t* op) {
  allreduce(call, in, out, count, type, op);
}

inline void scatter(Call& call, const void* in, int in_count, Type in_type, void* out,
                    int out_count, Type out_type, int root) {
  if (call.is_root(root)) call.reads(in, call.peers() * in_count, in_type);
  if (is_member(root)) call.receives(out, out_count, out_type);
}

inline void scatterv(Call& call, const void* in, const int* counts, const int* places, Type in_type,
                     void* out, int out_count, Type out_type, int root) {
  if (call.is_root(root)) call.reads(in, Blocks{call.peers(), counts, places, in_type});
  if (is_member(root)) call.receives(out, out_count, out_type);
}

inline void neighbor_allgather(Call& call, const void* in, int in_count, Type in_type, void* out,
                               int out_count, Type out_type) {
  call.reads(in, in_count, in_type);
  call.receives(out, call.degrees().in * out_count, out_type);
}

inline void neighbor_allgatherv(Call& call, const void* in, int in_count, Type in_type, void* out,
                                const int* counts, const int* places, Type out_type) {
  call.reads(in, in_count, in_type);
  call.receives(out, Blocks{call.degrees().in, counts, places, out_type});
}

inline void neighbor_alltoall(Call& call, const void* in, int in_count, Type in_type, void* out,
                              int out_count, Type out_type) {
  call.reads(in, call.degrees().out * in_count, in_type);
  call.receives(out, call.degrees().in * out_count, out_type);
}

inline void neighbor_alltoallv(Call& call, const void* in, const int* in_counts,
                               const int* in_places, Type in_type, void* out, const int* out_counts,
                               const int* out_places, Type out_type) {
  call.reads(in, Blocks{call.degrees().out, in_counts, in_places, in_type});
  call.receives(out, Blocks{call.degrees().in, out_counts, out_places, out_type});
}

inline void neighbor_alltoallw(Call& call, const void* in, const int* in_counts,
                               const MPI_Aint* in_places, const Type* in_types, void* out,
                               const int* out_counts, const MPI_Aint* out_places,
                               const Type* out_types) {
  call.reads(in, Blocks{call.degrees().out, in_counts, in_places, in_types});
  call.receives(out, Blocks{call.degrees().in, out_counts, out_places, out_types});
}

}  // namespace roceway::mca::buffer_use
