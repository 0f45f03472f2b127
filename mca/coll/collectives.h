// Turns the arguments of each collective into its schedule.
#pragma once

#include "mca/coll/request.h"

namespace roceway::mca {

// One call of a collective, while it is decided whether coll/roceway or the module below serves it.
struct Call {
  // Takes the call for coll/roceway.
  CollectiveRequest& accept() {
    request = &CollectiveRequest::make(communicator, form);
    return *request;
  }
  // Whether the request still has this call's schedule, from an earlier call.
  [[nodiscard]] bool has_cached_schedule(collective::Collective collective,
                                         collective::Operand operand, int root = 0) const noexcept {
    return request->select_cached({serial, collective, operand, root});
  }

  ompi_communicator_t* communicator;
  std::uint64_t serial;  // The communicator's, which no other ever has.
  collective::Member self;
  CollectiveRequest::Form form;
  CollectiveRequest* request = nullptr;
  // Whether no rank has anything to send. Open MPI drops such a call on the ranks whose count is 0,
  // so the call must not take a tag on the others.
  bool is_empty = false;
  int error = MPI_SUCCESS;  // Set if the arguments contradict each other.
};

// Each of these functions accepts the call and fills in its request, or leaves it to the module
// below. All ranks decide alike. They throw std::bad_alloc.
void plan_barrier(Call& call);
void plan_bcast(Call& call, void* buffer, int count, ompi_datatype_t* datatype, int root);
void plan_reduce(Call& call, const void* in, void* out, int count, ompi_datatype_t* datatype,
                 ompi_op_t* op, int root);
void plan_allreduce(Call& call, const void* in, void* out, int count, ompi_datatype_t* datatype,
                    ompi_op_t* op);
void plan_reduce_scatter(Call& call, const void* in, void* out, const int* counts,
                         ompi_datatype_t* datatype, ompi_op_t* op);
void plan_reduce_scatter_block(Call& call, const void* in, void* out, int count,
                               ompi_datatype_t* datatype, ompi_op_t* op);
void plan_allgather(Call& call, const void* in, int in_count, ompi_datatype_t* in_type, void* out,
                    int out_count, ompi_datatype_t* out_type);
void plan_allgatherv(Call& call, const void* in, int in_count, ompi_datatype_t* in_type, void* out,
                     const int* out_counts, const int* displacements, ompi_datatype_t* out_type);
void plan_alltoall(Call& call, const void* in, int in_count, ompi_datatype_t* in_type, void* out,
                   int out_count, ompi_datatype_t* out_type);
void plan_alltoallv(Call& call, const void* in, const int* in_counts, const int* in_displacements,
                    ompi_datatype_t* in_type, void* out, const int* out_counts,
                    const int* out_displacements, ompi_datatype_t* out_type);

}  // namespace roceway::mca
