#include "mca/coll/collectives.h"

#include <numeric>

#include "collective/choice.h"
#include "mca/osc/datatypes.h"

namespace roceway::mca {
namespace {

using collective::Collective;
using collective::Kernel;
using collective::Operand;

std::size_t bytes_of(std::size_t count, const ompi_datatype_t* datatype) noexcept {
  return count * datatype->super.size;
}

// Null for an operation of the program's own, which the module below runs on the program's thread
// and in the order of the ranks.
Kernel kernel_of(const ompi_op_t* op, ompi_datatype_t* datatype) noexcept {
  const auto known = op_of(op);
  if (!known || *known < protocol::rma::Op::kSum) return nullptr;
  const auto element = element_of(datatype);
  return element ? protocol::rma::Operation{*known, *element}.kernel() : nullptr;
}

// Accepts the call if a schedule is faster than the module below. Returns the request to fill in,
// or null if the call is left to that module or moves no data.
CollectiveRequest* decide(Call& call, Collective collective, std::size_t size) {
  call.is_empty = size == 0;
  const bool blocking = call.form == CollectiveRequest::Form::kBlocking;
  if (size != 0 && !is_worth_it(collective, call.self.placement, size, blocking)) return nullptr;
  CollectiveRequest& request = call.accept();
  return size != 0 ? &request : nullptr;
}

// decide() for a reduction. The operand is `count` elements of `in`, or of `out` for MPI_IN_PLACE.
CollectiveRequest* decide_reduction(Call& call, Collective collective, const void* in, void* out,
                                    std::size_t count, ompi_datatype_t* datatype, ompi_op_t* op) {
  const Kernel kernel = kernel_of(op, datatype);
  if (kernel == nullptr) return nullptr;
  CollectiveRequest* const request = decide(call, collective, bytes_of(count, datatype));
  if (request == nullptr) return nullptr;
  request->kernel = kernel;
  request->input.assign(in != MPI_IN_PLACE ? in : out, count, datatype);
  return request;
}

Operand operand_of(const CollectiveRequest& request, std::size_t count,
                   ompi_datatype_t* datatype) noexcept {
  return {bytes_of(count, datatype), size_of(*element_of(datatype)),
          request.input.data() == request.output.data()};
}

// `counts` is null if every rank gets `each`.
void plan_scattered_sum(Call& call, const void* in, void* out, const int* counts, int each,
                        ompi_datatype_t* datatype, ompi_op_t* op) {
  const int ranks = call.self.placement.ranks();
  const auto count_of = [&](int rank) { return counts != nullptr ? counts[rank] : each; };
  const std::size_t total = counts != nullptr
                                ? std::accumulate(counts, counts + ranks, std::size_t{0})
                                : static_cast<std::size_t>(each) * ranks;
  CollectiveRequest* const request =
      decide_reduction(call, Collective::kReduceScatter, in, out, total, datatype, op);
  if (request == nullptr) return;
  request->output.assign(out, count_of(call.self.rank), datatype);
  const Operand operand = operand_of(*request, total, datatype);
  if (counts == nullptr && call.has_cached_schedule(Collective::kReduceScatter, operand)) return;
  request->blocks.clear();
  std::size_t offset = 0;
  for (int rank = 0; rank < ranks; ++rank) {
    request->blocks.push_back(
        {static_cast<std::ptrdiff_t>(offset), bytes_of(count_of(rank), datatype)});
    offset += request->blocks.back().size;
  }
  add_reduce_scatter(request->schedule(), call.self, operand, request->blocks);
}

// Open MPI lets a rank give less than the others expect, and so must we.
void assign_block(Staging& input, const void* in, int count, ompi_datatype_t* datatype,
                  std::size_t size) {
  if (bytes_of(count, datatype) == size) {
    input.assign(in, count, datatype);
  } else {
    input.assign_padded(in, count, datatype, size);
  }
}

bool fail_if_too_long(Call& call, const void* in, int count, const ompi_datatype_t* datatype,
                      std::size_t size) noexcept {
  if (in != MPI_IN_PLACE && bytes_of(count, datatype) > size) call.error = MPI_ERR_TRUNCATE;
  return call.error != MPI_SUCCESS;
}

void divide_evenly(CollectiveRequest& request, std::size_t ranks, std::size_t size) {
  request.blocks.clear();
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    request.blocks.push_back({static_cast<std::ptrdiff_t>(rank * size), size});
  }
}

// Whether the schedule's input and output are the same memory. Packed data never is, even with
// MPI_IN_PLACE, as the input and the output then have a copy each.
bool is_in_place(const CollectiveRequest& request, const void* in) noexcept {
  return in == MPI_IN_PLACE && request.input.data() == request.output.data();
}

}  // namespace

void plan_barrier(Call& call) {
  CollectiveRequest* const request = decide(call, Collective::kBarrier, 1);
  if (request == nullptr) return;
  request->kernel = [](MutableBytes /*target*/, const std::byte* /*operand*/) {};
  if (call.has_cached_schedule(Collective::kBarrier, {})) return;
  add_barrier(request->schedule(), call.self);
}

void plan_bcast(Call& call, void* buffer, int count, ompi_datatype_t* datatype, int root) {
  const std::size_t size = bytes_of(count, datatype);
  CollectiveRequest* const request = decide(call, Collective::kBroadcast, size);
  if (request == nullptr) return;
  (call.self.rank == root ? request->input : request->output).assign(buffer, count, datatype);
  if (call.has_cached_schedule(Collective::kBroadcast, {size, 1}, root)) return;
  add_broadcast(request->schedule(), call.self, size, root);
}

void plan_reduce(Call& call, const void* in, void* out, int count, ompi_datatype_t* datatype,
                 ompi_op_t* op, int root) {
  CollectiveRequest* const request =
      decide_reduction(call, Collective::kReduce, in, out, count, datatype, op);
  if (request == nullptr) return;
  if (call.self.rank == root) request->output.assign(out, count, datatype);
  const Operand operand = operand_of(*request, count, datatype);
  if (call.has_cached_schedule(Collective::kReduce, operand, root)) return;
  add_reduce(request->schedule(), call.self, operand, root);
}

void plan_allreduce(Call& call, const void* in, void* out, int count, ompi_datatype_t* datatype,
                    ompi_op_t* op) {
  CollectiveRequest* const request =
      decide_reduction(call, Collective::kAllreduce, in, out, count, datatype, op);
  if (request == nullptr) return;
  request->output.assign(out, count, datatype);
  const Operand operand = operand_of(*request, count, datatype);
  if (call.has_cached_schedule(Collective::kAllreduce, operand)) return;
  add_allreduce(request->schedule(), call.self, operand);
}

void plan_reduce_scatter(Call& call, const void* in, void* out, const int* counts,
                         ompi_datatype_t* datatype, ompi_op_t* op) {
  plan_scattered_sum(call, in, out, counts, 0, datatype, op);
}

void plan_reduce_scatter_block(Call& call, const void* in, void* out, int count,
                               ompi_datatype_t* datatype, ompi_op_t* op) {
  plan_scattered_sum(call, in, out, nullptr, count, datatype, op);
}

void plan_allgather(Call& call, const void* in, int in_count, ompi_datatype_t* in_type, void* out,
                    int out_count, ompi_datatype_t* out_type) {
  const auto ranks = static_cast<std::size_t>(call.self.placement.ranks());
  const std::size_t size = bytes_of(out_count, out_type);
  if (fail_if_too_long(call, in, in_count, in_type, size)) return;
  CollectiveRequest* const request = decide(call, Collective::kAllgather, ranks * size);
  if (request == nullptr) return;
  if (in == MPI_IN_PLACE) {
    const std::ptrdiff_t own = std::ptrdiff_t{call.self.rank} * out_count;
    request->input.assign(element_at(out, own, out_type), out_count, out_type);
  } else {
    assign_block(request->input, in, in_count, in_type, size);
  }
  request->output.assign(out, ranks * out_count, out_type);
  if (call.has_cached_schedule(Collective::kAllgather, {size, 1})) return;
  divide_evenly(*request, ranks, size);
  add_allgather(request->schedule(), call.self, request->blocks);
}

void plan_allgatherv(Call& call, const void* in, int in_count, ompi_datatype_t* in_type, void* out,
                     const int* out_counts, const int* displacements, ompi_datatype_t* out_type) {
  const int ranks = call.self.placement.ranks();
  const int own = call.self.rank;
  const std::size_t size = bytes_of(out_counts[own], out_type);
  if (fail_if_too_long(call, in, in_count, in_type, size)) return;
  const std::size_t total = std::accumulate(out_counts, out_counts + ranks, std::size_t{0});
  CollectiveRequest* const request =
      decide(call, Collective::kAllgather, bytes_of(total, out_type));
  if (request == nullptr) return;
  if (in == MPI_IN_PLACE) {
    request->input.assign(element_at(out, displacements[own], out_type), out_counts[own], out_type);
  } else {
    assign_block(request->input, in, in_count, in_type, size);
  }
  request->blocks.resize(ranks);
  request->output.assign_parts(out, out_counts, displacements, out_type, request->blocks);
  add_allgather(request->schedule(), call.self, request->blocks);
}

void plan_alltoall(Call& call, const void* in, int in_count, ompi_datatype_t* in_type, void* out,
                   int out_count, ompi_datatype_t* out_type) {
  const auto ranks = static_cast<std::size_t>(call.self.placement.ranks());
  const std::size_t size = bytes_of(out_count, out_type);
  if (in != MPI_IN_PLACE && bytes_of(in_count, in_type) != size) {
    call.error = MPI_ERR_TRUNCATE;  // As Open MPI does, unless its checks are off.
    return;
  }
  // In place, Open MPI has one algorithm for MPI_Alltoall and MPI_Alltoallv, which takes the peers
  // one at a time.
  CollectiveRequest* const request =
      decide(call, in == MPI_IN_PLACE ? Collective::kAlltoallv : Collective::kAlltoall, size);
  if (request == nullptr) return;
  if (in == MPI_IN_PLACE) {
    request->input.assign(out, ranks * out_count, out_type);
  } else {
    request->input.assign(in, ranks * in_count, in_type);
  }
  request->output.assign(out, ranks * out_count, out_type);
  if (call.has_cached_schedule(Collective::kAlltoall, {size, 1, is_in_place(*request, in)})) return;
  if (alltoall_saves_packets(call.self.placement, size)) {
    add_alltoall(request->schedule(), call.self, size);
    return;
  }
  divide_evenly(*request, ranks, size);
  add_direct_alltoall(request->schedule(), call.self, request->blocks, request->blocks,
                      is_in_place(*request, in));
}

void plan_alltoallv(Call& call, const void* in, const int* in_counts, const int* in_displacements,
                    ompi_datatype_t* in_type, void* out, const int* out_counts,
                    const int* out_displacements, ompi_datatype_t* out_type) {
  const auto ranks = static_cast<std::size_t>(call.self.placement.ranks());
  const int own = call.self.rank;
  if (in == MPI_IN_PLACE) {
    in_counts = out_counts;
    in_displacements = out_displacements;
    in_type = out_type;
  }
  if (fail_if_too_long(call, in, in_counts[own], in_type, bytes_of(out_counts[own], out_type)))
    return;
  // A rank that has nothing to send or receive cannot know whether the others have, so the call
  // never counts as empty.
  CollectiveRequest* const request = decide(call, Collective::kAlltoallv, 1);
  if (request == nullptr) return;
  request->blocks.resize(2 * ranks);
  const std::span in_blocks = std::span{request->blocks}.first(ranks);
  const std::span out_blocks = std::span{request->blocks}.last(ranks);
  request->input.assign_parts(in != MPI_IN_PLACE ? in : out, in_counts, in_displacements, in_type,
                              in_blocks);
  request->output.assign_parts(out, out_counts, out_displacements, out_type, out_blocks);
  add_direct_alltoall(request->schedule(), call.self, in_blocks, out_blocks,
                      is_in_place(*request, in));
}

}  // namespace roceway::mca
