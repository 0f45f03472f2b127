// The request of MPI_Rput, MPI_Rget, MPI_Raccumulate and MPI_Rget_accumulate.
#pragma once

#include <atomic>
#include <utility>

#include "mca/osc/module.h"
#include "mca/pml/request.h"

namespace roceway::mca {

class WindowRequest final : public Request<WindowRequest>, public protocol::rma::LocalCompletion {
 public:
  // Returns the access's error code.
  static int issue(ompi_win_t* window, int rank, std::ptrdiff_t displacement,
                   protocol::rma::AccessParams&& order, ompi_request_t** out) noexcept {
    if (!polled.load(std::memory_order_relaxed) && !polled.exchange(true)) {
      opal_progress_register(complete_finished);
    }
    const Module& module = Module::of(window);
    WindowRequest& request = make(nullptr, 0, MPI_BYTE, module.communicator(), false);
    request.activate();
    request.req_status = ompi_status_empty;
    ++pending;
    const int result =
        error_code(module.window().access(rank, displacement, std::move(order), &request));
    if (result == MPI_SUCCESS) {
      *out = &request;
    } else {
      request.finish();
      request.release();
    }
    return result;
  }

  static int complete_finished() noexcept {
    if (pending.load(std::memory_order_relaxed) == 0) return 0;
    List<protocol::rma::LocalCompletion> finished;
    Stack::worker().one_sided().take_completions(finished);
    int count = 0;
    for (; protocol::rma::LocalCompletion* const completion = finished.pop_front(); ++count) {
      static_cast<WindowRequest*>(completion)->finish();
    }
    return count;
  }

  // Called as MPI ends. A session may start MPI again afterwards.
  static void stop_polling() noexcept {
    complete_finished();
    if (polled.exchange(false)) opal_progress_unregister(complete_finished);
  }

  static int start() noexcept { return MPI_ERR_REQUEST; }
  static void cancel() noexcept {}

 private:
  void finish() noexcept {
    --pending;
    complete(false);
  }

  static inline std::atomic<bool> polled{false};
  static inline std::atomic<std::size_t> pending{0};
};

}  // namespace roceway::mca
