// Making and freeing windows.
#include "mca/osc/module.h"

#include <memory>

#include "mca/osc/entry.h"
#include "mca/osc/gpu_buffers.h"
#include "mca/osc/hints.h"
#include "mca/osc/request.h"
#include "mca/release/release.h"

namespace roceway::mca {
namespace {

namespace rma = protocol::rma;

int attach(ompi_win_t* handle, void* base, std::size_t size) noexcept {
  rma::Window& window = Module::of(handle).window();
  if (!window.dynamic()) return MPI_ERR_RMA_FLAVOR;
  if (static_cast<MPI_Aint>(size) < 0) return MPI_ERR_SIZE;
  const MutableBytes memory{static_cast<std::byte*>(base), size};
  return may_be_exposed(memory) ? error_code(window.attach(memory)) : MPI_ERR_RMA_ATTACH;
}

int detach(ompi_win_t* handle, const void* base) noexcept {
  rma::Window& window = Module::of(handle).window();
  return window.dynamic() ? error_code(window.detach(base)) : MPI_ERR_RMA_FLAVOR;
}

int free_window(ompi_win_t* handle) noexcept {
  Module& module = Module::of(handle);
  // As MPI ends it frees what the program has left, in an order on which ranks need not agree. Such
  // a window goes on answering until the stack closes.
  if (!release::is_ending()) {
    if (const int result = error_code(module.window().epochs().close())) return result;
    Stack::worker().one_sided().destroy(module.window());
  }
  delete &module;
  return OMPI_SUCCESS;
}

// If one rank has `refused` its memory, the window fails at all ranks.
int open_window(rma::Window& window, const rma::WindowOptions& options, int refused,
                ompi_communicator_t* communicator) {
  rma::WindowName name = window.name();
  if (const int result = PMPI_Bcast(&name, sizeof name, MPI_BYTE, 0, communicator)) return result;
  window.join(name);
  if (options.flavor != rma::Flavor::kAllocated) {
    const int result = PMPI_Allreduce(MPI_IN_PLACE, &refused, 1, MPI_INT, MPI_MAX, communicator);
    return refused != 0 ? MPI_ERR_BASE : result;
  }
  const rma::Allocation own = window.allocation();
  std::vector<rma::Allocation> all(options.ranks);
  const int result =
      PMPI_Allgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, communicator);
  return result != MPI_SUCCESS ? result : error_code(window.share(all));
}

int make_window(ompi_win_t* handle, void** base, std::size_t size, int unit,
                ompi_communicator_t* communicator, opal_info_t* /*info*/, int flavor,
                int* model) noexcept {
  const bool created = flavor == MPI_WIN_FLAVOR_CREATE;
  const bool allocated = flavor == MPI_WIN_FLAVOR_ALLOCATE;
  const bool refused = created && !may_be_exposed({static_cast<std::byte*>(*base), size});
  const rma::WindowOptions options{.rank = ompi_comm_rank(communicator),
                                   .ranks = ompi_comm_size(communicator),
                                   .flavor = created     ? rma::Flavor::kCreated
                                             : allocated ? rma::Flavor::kAllocated
                                                         : rma::Flavor::kDynamic,
                                   .memory = created ? static_cast<std::byte*>(*base) : nullptr,
                                   .size = refused ? 0 : size,
                                   .unit = static_cast<std::uint32_t>(unit),
                                   .threads = opal_using_threads()};
  auto module = std::make_unique<Module>(communicator, options);
  rma::Window& window = module->window();
  const int result = open_window(window, options, refused ? 1 : 0, communicator);
  if (result != MPI_SUCCESS) {
    Stack::worker().one_sided().destroy(window);
    return result;
  }
  if (allocated) *base = rma::memory_at(window.entry().region.start.address);
  *model = MPI_WIN_UNIFIED;
  handle->w_osc_module = module.release();
  take_hints(*handle);
  return OMPI_SUCCESS;
}

}  // namespace

Module::Module(ompi_communicator_t* communicator, const rma::WindowOptions& options)
    : ompi_osc_base_module_t{},
      communicator_{communicator},
      window_{Stack::worker().one_sided().make_window(*this, options)} {
  OBJ_RETAIN(communicator);
  osc_win_attach = attach;
  osc_win_detach = detach;
  osc_free = free_window;
  fill_in_accesses(*this);
  fill_in_epochs(*this);
}

}  // namespace roceway::mca

extern "C" [[gnu::visibility("default")]] const RocewayOscEntry roceway_osc_entry{
    .is_available = []() noexcept { return roceway::mca::Stack::is_open() ? 1 : 0; },
    .select = roceway::mca::make_window,
    .finalize =
        []() noexcept {
          roceway::mca::WindowRequest::stop_polling();
          roceway::mca::WindowRequest::clear_free_list();
          return int{OMPI_SUCCESS};
        },
};
