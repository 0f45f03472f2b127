#include "mca/pml/send.h"

#include <thread>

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
  const auto during = Stack::worker().in_brief_call();
  SendRequest& request = SendRequest::make(base, count, datatype, communicator, Persistent);
  request.address(rank, tag, mode, false);
  request.recurring = Persistent;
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
  const auto range = plain(base, count, datatype);
  // A blocking send needs no Open MPI request, unless other threads must be able to wait beside it.
  if (mode == MCA_PML_BASE_SEND_BUFFERED || !range || opal_using_threads()) [[unlikely]] {
    return send_by_request(base, count, datatype, rank, tag, mode, communicator);
  }
  protocol::Send message;
  message.envelope = envelope_for(communicator, tag);
  message.peer = &Stack::peer(communicator, rank);
  message.payload = *range;
  message.synchronous = mode == MCA_PML_BASE_SEND_SYNCHRONOUS;
  message.blocking = message.caller_polls = true;
  if (!Stack::worker().post(message)) {
    const auto during = Stack::worker().in_call();
    while (message.caller_polls) opal_progress();
  }
  return OMPI_SUCCESS;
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
  outstanding_.store(1, std::memory_order_relaxed);
  cancelling_ = false;
  payload = buffer().payload(true);
  req_status.MPI_SOURCE = envelope.source;
  req_status.MPI_TAG = envelope.tag;
  req_status._ucount = payload.size;
  if (buffered_) [[unlikely]] {
    const int result = req_status.MPI_ERROR = start_buffered();
    cancelling_ = result != OMPI_SUCCESS;  // There is no message to cancel.
    on_finished(true);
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
  SendRequest& buffered_copy = make(space, payload.size, MPI_BYTE, req_mpi_object.comm, false);
  buffered_copy.envelope = envelope;
  buffered_copy.peer = peer;
  buffered_copy.blocking =
      true;  // As with a blocking send, the program may not call again for long.
  buffered_copy.synchronous = buffered_copy.buffered_ = false;
  buffered_copy.attached_space_ = space;
  const int result = buffered_copy.start();
  serial = buffered_copy.serial;  // A cancellation names the message by its serial number.
  buffered_copy.release();
  return result;
}

// An eager send completes before it has matched. It stays complete if a wait has reported that, or
// is about to.
bool SendRequest::reopen() noexcept {
  if (!try_exclude_observers()) return false;
  const bool is_unreported = req_state == OMPI_REQUEST_ACTIVE;
  if (is_unreported) {
    while (!REQUEST_COMPLETE(this)) std::this_thread::yield();  // Another thread is completing it.
    activate();
  }
  admit_observers();
  return is_unreported;
}

void SendRequest::cancel() noexcept {
  if (req_state != OMPI_REQUEST_ACTIVE || std::exchange(cancelling_, true)) return;
  if (add(outstanding_, 1) == 1 && !reopen()) return;
  SendRequest& cancellation = make(nullptr, 0, MPI_BYTE, req_mpi_object.comm, false);
  cancellation.to_cancel_ = this;
  cancellation.payload = {};
  cancellation.activate();
  cancellation.outstanding_.store(1, std::memory_order_relaxed);
  // Another thread may free this request once it is cancelled, so its peer is read first.
  const bool is_to_self = Stack::is_self(*peer);
  if (Stack::worker().cancel(*this, cancellation)) cancellation.on_finished(false);
  // Programs expect to know at once whether a send to their own rank is cancelled. One that took
  // the send for still valid would wait for its message forever.
  if (is_to_self) {
    cancellation.wait_and_release(MPI_STATUS_IGNORE);
  } else {
    cancellation.release();
  }
}

void SendRequest::on_finished(bool at_once) noexcept {
  if (to_cancel_ != nullptr) [[unlikely]] {
    SendRequest& send = *std::exchange(to_cancel_, nullptr);
    send.req_status._cancelled = cancelled ? 1 : 0;
    if (add(send.outstanding_, -1) == 0) send.complete(at_once);
  } else if (attached_space_ != nullptr) [[unlikely]] {
    mca_pml_base_bsend_request_free(std::exchange(attached_space_, nullptr));
  }
  if (add(outstanding_, -1) == 0) complete(at_once);
}

}  // namespace roceway::mca
