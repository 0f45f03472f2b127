// A window of osc/roceway, as Open MPI's module.
#pragma once

#include "mca/common/stack.h"

#include "ompi/win/win.h"
#include "protocol/rma/window.h"

namespace roceway::mca {

class Module final : public ompi_osc_base_module_t, private protocol::rma::Members {
 public:
  Module(ompi_communicator_t* communicator, const protocol::rma::WindowOptions& options);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module() override { OBJ_RELEASE(communicator_); }

  [[nodiscard]] static Module& of(ompi_win_t* window) noexcept {
    return *static_cast<Module*>(window->w_osc_module);
  }
  [[nodiscard]] protocol::rma::Window& window() const noexcept { return window_; }
  [[nodiscard]] ompi_communicator_t* communicator() const noexcept { return communicator_; }

 private:
  [[nodiscard]] protocol::Peer& peer(int rank) noexcept override {
    return Stack::peer(communicator_, rank);
  }
  void progress() noexcept override {
    const auto during = Stack::worker().in_brief_call();
    opal_progress();
  }

  // Serves only to look up ranks, as the program may free the communicator or go on using it.
  ompi_communicator_t* communicator_;
  protocol::rma::Window& window_;
};

[[nodiscard]] constexpr int error_code(protocol::rma::Status status) noexcept {
  using protocol::rma::Status;
  return status == Status::kOk           ? MPI_SUCCESS
         : status == Status::kWrongEpoch ? MPI_ERR_RMA_SYNC
         : status == Status::kOutOfRange ? MPI_ERR_RMA_RANGE
         : status == Status::kOverlap    ? MPI_ERR_RMA_ATTACH
                                         : MPI_ERR_NO_MEM;
}

// Each function sets its entries of `module`.
void fill_in_accesses(ompi_osc_base_module_t& module) noexcept;
void fill_in_epochs(ompi_osc_base_module_t& module) noexcept;

}  // namespace roceway::mca
