// The PML's sends.
#pragma once

#include "mca/pml/request.h"
#include "ompi/mca/pml/pml.h"

namespace roceway::mca {

class SendRequest final : public Request<SendRequest>, public protocol::Send {
 public:
  // Sets the module's entries for sends.
  static void fill_in(mca_pml_base_module_t& module) noexcept;

  void address(int rank, int tag, mca_pml_base_send_mode_t mode, bool blocks) noexcept;
  [[nodiscard]] int start() noexcept;
  void cancel() noexcept;
  void on_finished(bool at_once) noexcept;

 private:
  [[nodiscard]] int start_buffered() noexcept;
  [[nodiscard]] bool reopen() noexcept;

  // How many events the request still waits for: the end of the send, and the answer to its
  // cancellation.
  std::atomic<int> outstanding_{0};
  // If this request is a cancellation, the send that it cancels.
  SendRequest* to_cancel_ = nullptr;
  bool cancelling_ = false;
  bool buffered_ = false;
  void* attached_space_ =
      nullptr;  // The payload's place in the buffer of MPI_Buffer_attach, if it lies there.
};

}  // namespace roceway::mca
