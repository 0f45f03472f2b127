#include "mca/pml/send.h"

#include "mca/common/stack.h"

#include "ompi/mca/pml/base/pml_base_bsend.h"

namespace roceway::mca {
namespace {

protocol::Envelope envelope_for(ompi_communicator_t* communicator, int tag) noexcept {
  return {release::context_of(*communicator), ompi_comm_rank(communicator), tag};
}

template <bool Persistent>
int isend(const void* base, std::size_t count, ompi_datatype_t* datatype, int rank, int tag,
          mca_pml_base_send_mode_t mode, ompi_communicator_t* communicator,
          ompi_request_t** out) noexcept {
  SendRequest& request = SendRequest::make(base, count, datatype, communicator, Persistent);
  request.address(rank, tag, mode, false);
  const int result = Persistent ? OMPI_SUCCESS : request.start();
  if (result == OMPI_SUCCESS) {
    *out = &request;
  } else {
    request.release();
  }
  return result;
}

[[gnu::noinline]] int send_by_request(const void* base, std::size_t count,
                                      ompi_datatype_t* datatype, int rank, int tag,
                                      mca_pml_base_send_mode_t mode,
                                      ompi_communicator_t* communicator) noexcept {
  SendRequest& request = SendRequest::make(base, count, datatype, communicator, false);
  request.address(rank, tag, mode, true);
  static_cast<void>(request.start());
  return request.wait_and_release(MPI_STATUS_IGNORE);
}

int send(const void* base, std::size_t count, ompi_datatype_t* datatype, int rank, int tag,
         mca_pml_base_send_mode_t mode, ompi_communicator_t* communicator) noexcept {
  if (mode == MCA_PML_BASE_SEND_STANDARD) [[likely]] {
    const auto range = contiguous(base, count, datatype);
    if (range &&
        Stack::worker().try_send(Stack::peer(communicator, rank), envelope_for(communicator, tag),
                                 {range->data, range->size})) {
      return OMPI_SUCCESS;
    }
  }
  return send_by_request(base, count, datatype, rank, tag, mode, communicator);
}

}  // namespace

void SendRequest::fill_in(mca_pml_base_module_t& module) noexcept {
  module.pml_isend_init = isend<true>;
  module.pml_isend = isend<false>;
  module.pml_send = send;
}

void SendRequest::address(int rank, int tag, mca_pml_base_send_mode_t mode, bool blocks) noexcept {
  envelope = envelope_for(req_mpi_object.comm, tag);
  peer = &Stack::peer(req_mpi_object.comm, rank);
  synchronous = mode == MCA_PML_BASE_SEND_SYNCHRONOUS;
  blocking = blocks;
  buffered_ = mode == MCA_PML_BASE_SEND_BUFFERED;
}

int SendRequest::start() noexcept {
  activate();
  payload = buffer().payload(true);
  req_status.MPI_SOURCE = envelope.source;
  req_status.MPI_TAG = envelope.tag;
  req_status._ucount = payload.size;
  if (buffered_) [[unlikely]] {
    const int result = req_status.MPI_ERROR = start_buffered();
    complete(true);
    return result;
  }
  if (Stack::worker().post(static_cast<protocol::Send&>(*this))) on_finished(true);
  return OMPI_SUCCESS;
}

// Hands a copy in the attached buffer to a request that nobody waits for.
int SendRequest::start_buffered() noexcept {
  void* space = nullptr;
  if (payload.size != 0) {
    // A failed attempt polls, which frees the space of sends that have ended.
    for (int attempt = 0; attempt < 3 && space == nullptr; ++attempt) {
      space = mca_pml_base_bsend_request_alloc_buf(payload.size);
    }
    if (space == nullptr) return MPI_ERR_BUFFER;
    const MutableBytes room{static_cast<std::byte*>(space), payload.size};
    if (payload.packer == nullptr) {
      copy_bytes(room.data(), {payload.data, payload.size});
    } else if (payload.packer->pack(room) != room.size()) {
      mca_pml_base_bsend_request_free(space);
      return MPI_ERR_TYPE;
    }
  }
  SendRequest& carrier = make(space, payload.size, MPI_BYTE, req_mpi_object.comm, false);
  carrier.envelope = envelope;
  carrier.peer = peer;
  carrier.blocking = true;  // As with a blocking send, the program may not call again for long.
  carrier.synchronous = carrier.buffered_ = false;
  carrier.attached_space_ = space;
  const int result = carrier.start();
  carrier.release();
  return result;
}

void SendRequest::on_finished(bool at_once) noexcept {
  if (attached_space_ != nullptr) [[unlikely]] {
    mca_pml_base_bsend_request_free(std::exchange(attached_space_, nullptr));
  }
  complete(at_once);
}

}  // namespace roceway::mca
