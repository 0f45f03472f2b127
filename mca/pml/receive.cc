#include "mca/pml/receive.h"

#include "mca/common/stack.h"
#include "mca/pml/progress.h"
#include "ompi/message/message.h"

namespace roceway::mca {
namespace {

using protocol::MessageId;

static_assert(MPI_ANY_SOURCE == protocol::kAny && MPI_ANY_TAG == protocol::kAny);

// Open MPI's free list hands messages between threads in a way that ThreadSanitizer cannot see.
std::mutex messages_mutex;

ompi_message_t* make_message() noexcept {
  const std::lock_guard hold{messages_mutex};
  return ompi_message_alloc();
}

void free_message(ompi_message_t* message) noexcept {
  const std::lock_guard hold{messages_mutex};
  ompi_message_return(message);
}

void describe(ompi_status_public_t& status, const protocol::Envelope& message,
              std::size_t size) noexcept {
  status.MPI_SOURCE = message.source;
  status.MPI_TAG = message.tag;
  status._ucount = size;
  status._cancelled = 0;
}

int result_of(const protocol::Receive& receive) noexcept {
  return receive.message_size > receive.to_move ? MPI_ERR_TRUNCATE : MPI_SUCCESS;
}

template <bool Persistent>
int irecv(void* base, std::size_t count, ompi_datatype_t* datatype, int source, int tag,
          ompi_communicator_t* communicator, ompi_request_t** out) noexcept {
  ReceiveRequest& request = ReceiveRequest::make(base, count, datatype, communicator, Persistent);
  request.address(Pattern::of(source, tag, communicator), false);
  *out = &request;
  return Persistent ? OMPI_SUCCESS : request.start();
}

int recv(void* base, std::size_t count, ompi_datatype_t* datatype, int source, int tag,
         ompi_communicator_t* communicator, ompi_status_public_t* status) noexcept {
  const Pattern pattern = Pattern::of(source, tag, communicator);
  // A blocking receive needs no Open MPI request, unless other threads must be able to wait beside
  // it.
  if (const auto range = plain(base, count, datatype); range && !opal_using_threads()) [[likely]] {
    protocol::Receive receive;
    receive.envelope = pattern.envelope;
    receive.peer = pattern.peer;
    receive.payload = *range;
    receive.blocking = receive.caller_polls = true;
    protocol::Worker& worker = Stack::worker();
    if (!worker.post(receive)) {
      const auto during = worker.in_call();
      // A rank that shares its core must not spin.
      while (receive.caller_polls && (opal_progress_yield_when_idle || !worker.await(receive)))
        opal_progress();
    }
    if (status != MPI_STATUS_IGNORE) describe(*status, receive.envelope, receive.to_move);
    return result_of(receive);
  }
  ReceiveRequest& request = ReceiveRequest::make(base, count, datatype, communicator, false);
  request.address(pattern, true);
  request.start();
  return request.wait_and_release(status);
}

int imrecv(void* base, std::size_t count, ompi_datatype_t* datatype, ompi_message_t** message,
           ompi_request_t** out) noexcept {
  ompi_message_t* const claimed = std::exchange(*message, MPI_MESSAGE_NULL);
  const auto id = static_cast<MessageId>(address_of(claimed->req_ptr));
  ReceiveRequest& request = ReceiveRequest::make(base, count, datatype, claimed->comm, false);
  OBJ_RELEASE(claimed->comm);
  free_message(claimed);
  request.address({}, false);
  *out = &request;
  return request.start(id);
}

int mrecv(void* base, std::size_t count, ompi_datatype_t* datatype, ompi_message_t** message,
          ompi_status_public_t* status) noexcept {
  ompi_request_t* request = nullptr;
  imrecv(base, count, datatype, message, &request);
  return static_cast<ReceiveRequest*>(request)->wait_and_release(status);
}

// Serves all four probes. With `message`, the probe claims the message that it finds.
template <auto Poll = progress_for_test>
int improbe(int source, int tag, ompi_communicator_t* communicator, int* matched,
            ompi_message_t** message, ompi_status_public_t* status) noexcept {
  const Pattern pattern = Pattern::of(source, tag, communicator);
  const auto look = [&] {
    return Stack::worker().probe(pattern.envelope, pattern.peer, message != nullptr);
  };
  auto found = look();
  if (!found) {
    Poll();
    found = look();
  }
  *matched = found ? 1 : 0;
  if (message != nullptr) *message = MPI_MESSAGE_NULL;
  if (!found) return OMPI_SUCCESS;
  if (status != MPI_STATUS_IGNORE) describe(*status, found->envelope, found->size);
  if (message == nullptr) return OMPI_SUCCESS;
  ompi_message_t* const claimed = make_message();
  if (claimed == nullptr) return OMPI_ERR_OUT_OF_RESOURCE;
  OBJ_RETAIN(communicator);
  claimed->comm = communicator;
  claimed->req_ptr = reinterpret_cast<void*>(static_cast<std::uintptr_t>(found->id));
  claimed->peer = found->envelope.source;
  claimed->count = found->size;
  *message = claimed;
  return OMPI_SUCCESS;
}

int mprobe(int source, int tag, ompi_communicator_t* communicator, ompi_message_t** message,
           ompi_status_public_t* status) noexcept {
  const auto during = Stack::worker().in_call();
  int result = OMPI_SUCCESS;
  for (int matched = 0; matched == 0;) {
    result = improbe<opal_progress>(source, tag, communicator, &matched, message, status);
  }
  return result;
}

}  // namespace

Pattern Pattern::of(int source, int tag, ompi_communicator_t* communicator) noexcept {
  return {{release::context_of(*communicator), source, tag},
          source != MPI_ANY_SOURCE ? &Stack::peer(communicator, source) : nullptr};
}

void ReceiveRequest::fill_in(mca_pml_base_module_t& module) noexcept {
  module.pml_irecv_init = irecv<true>;
  module.pml_irecv = irecv<false>;
  module.pml_recv = recv;
  module.pml_imrecv = imrecv;
  module.pml_mrecv = mrecv;
  module.pml_improbe = improbe<>;
  module.pml_mprobe = mprobe;
  module.pml_iprobe = [](int source, int tag, ompi_communicator_t* communicator, int* matched,
                         ompi_status_public_t* status) noexcept {
    return improbe(source, tag, communicator, matched, nullptr, status);
  };
  module.pml_probe = [](int source, int tag, ompi_communicator_t* communicator,
                        ompi_status_public_t* status) noexcept {
    return mprobe(source, tag, communicator, nullptr, status);
  };
}

int ReceiveRequest::start(MessageId claimed) noexcept {
  activate();
  envelope = pattern_.envelope;
  peer = pattern_.peer;
  payload = buffer().payload(false);
  protocol::Receive& receive = *this;
  protocol::Worker& worker = Stack::worker();
  if (claimed == MessageId::kNone ? worker.post(receive)
                                  : worker.receive_claimed(receive, claimed)) {
    on_finished(true);
  }
  return OMPI_SUCCESS;
}

void ReceiveRequest::cancel() noexcept {
  if (!Stack::worker().cancel(*this)) return;
  describe(req_status, {0, MPI_ANY_SOURCE, MPI_ANY_TAG}, 0);
  req_status._cancelled = 1;
  complete(false);
}

void ReceiveRequest::on_finished(bool at_once) noexcept {
  describe(req_status, envelope, to_move);
  req_status.MPI_ERROR = result_of(*this);
  complete(at_once);
}

}  // namespace roceway::mca
