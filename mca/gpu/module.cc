// The module of coll/roceway_gpu stands above all other modules of a communicator, and hands them
// shadows in place of the buffers that are on a GPU.
#include <memory>
#include <tuple>

#include "mca/coll/entry.h"
#include "mca/coll/han.h"
#include "mca/common/stack.h"
#include "mca/gpu/buffer_use.h"
#include "mca/gpu/request.h"
#include "mca/pml/thread_order.h"

namespace roceway::mca {
namespace {

// `below` is the communicator's table as the modules of lower priority have filled it in. Open MPI
// keeps those modules until the communicator is freed.
struct GpuModule : mca_coll_base_module_t {
  mca_coll_base_comm_coll_t below;
  han::HiddenModules hidden;
};

void construct_gpu_module(GpuModule* module) noexcept { std::construct_at(&module->hidden); }
void destruct_gpu_module(GpuModule* module) noexcept { std::destroy_at(&module->hidden); }

OBJ_CLASS_INSTANCE(GpuModule, mca_coll_base_module_t, construct_gpu_module, destruct_gpu_module);

int disable_hidden(mca_coll_base_module_t* module, ompi_communicator_t* communicator) noexcept {
  after_wait();
  static_cast<GpuModule*>(module)->hidden.disable(communicator);
  return OMPI_SUCCESS;
}

const mca_coll_base_comm_coll_t& table_below(mca_coll_base_module_t* module) noexcept {
  return static_cast<GpuModule*>(module)->below;
}

// A collective has at most one buffer that is const, and one that is not.
template <typename Argument>
void allocate_for(Shadows& shadows, Argument argument) {
  if constexpr (std::is_same_v<Argument, const void*>) shadows.input.allocate(argument);
  if constexpr (std::is_same_v<Argument, void*>) shadows.output.allocate(argument);
}

template <typename Argument>
Argument substitute(const Shadows& shadows, Argument argument) noexcept {
  if constexpr (std::is_same_v<Argument, const void*>) return shadows.input.start();
  if constexpr (std::is_same_v<Argument, void*>) return shadows.output.start();
  return argument;
}

template <auto Describe>
struct Shadowed;

template <typename... Arguments, void (*Describe)(buffer_use::Call&, Arguments...)>
struct Shadowed<Describe> {
  // `last` are the arguments between the communicator and the module: none for a blocking call, its
  // request for a nonblocking one, and an info before that for a persistent one.
  template <auto Function, auto Module, typename... Last>
  struct Form {
    static int serve(Arguments... arguments, ompi_communicator_t* communicator, Last... last,
                     mca_coll_base_module_t* module) noexcept {
      after_wait();
      if (gpu::may_be_in_use()) [[unlikely]] {
        return serve_with_drivers(arguments..., communicator, last..., module);
      }
      const mca_coll_base_comm_coll_t& below = table_below(module);
      return (below.*Function)(arguments..., communicator, last..., below.*Module);
    }

    [[gnu::noinline]] static int serve_with_drivers(Arguments... arguments,
                                                    ompi_communicator_t* communicator, Last... last,
                                                    mca_coll_base_module_t* module) noexcept {
      constexpr bool kPersistent = sizeof...(Last) == 2;
      buffer_use::Call call{communicator};
      or_end_job([&] {
        Describe(call, arguments...);
        (allocate_for(call, arguments), ...);
      });
      call.keep_apart();
      if (!kPersistent) call.load();
      const mca_coll_base_comm_coll_t& below = table_below(module);
      const int result =
          (below.*Function)(substitute(call, arguments)..., communicator, last..., below.*Module);
      if (result != OMPI_SUCCESS) return result;
      if constexpr (sizeof...(Last) == 0) {
        call.output.store();
      } else if (call.input.is_needed() || call.output.is_needed()) {
        ompi_request_t*& request = *std::get<ompi_request_t**>(std::tuple{last...});
        request = ShadowRequest::make(communicator, std::move(call), request, kPersistent);
      }
      return result;
    }
  };
};

int reduce_local(const void* in, void* out, int count, ompi_datatype_t* datatype, ompi_op_t* op,
                 mca_coll_base_module_t* module) noexcept {
  Shadows shadows;
  or_end_job([&] {
    shadows.input.add(in, count, datatype, Shadow::Use::kRead);
    shadows.output.add(out, count, datatype, Shadow::Use::kBoth);
    shadows.input.allocate(in);
    shadows.output.allocate(out);
  });
  shadows.load();
  const mca_coll_base_comm_coll_t& below = table_below(module);
  const int result = below.coll_reduce_local(shadows.input.start(), shadows.output.start(), count,
                                             datatype, op, below.coll_reduce_local_module);
  shadows.output.store();
  return result;
}

// A form that no module below has is left out, and Open MPI reports that.
int wrap_table(mca_coll_base_module_t* module, ompi_communicator_t* communicator) noexcept {
  using Table = mca_coll_base_comm_coll_t;
  auto& own = static_cast<GpuModule&>(*module);
  const Table& below = own.below = *communicator->c_coll;
#define ROCEWAY_WRAP_FORM(name, form, ...)                                                    \
  if (below.coll_##form != nullptr && !han::must_stay_on_top(*below.coll_##form##_module)) {  \
    own.hidden.add(below.coll_##form##_module);                                               \
    module->coll_##form = Shadowed<buffer_use::name>::Form<                                   \
        &Table::coll_##form, &Table::coll_##form##_module __VA_OPT__(, ) __VA_ARGS__>::serve; \
  }
#define ROCEWAY_WRAP(name)                           \
  ROCEWAY_WRAP_FORM(name, name)                      \
  ROCEWAY_WRAP_FORM(name, i##name, ompi_request_t**) \
  ROCEWAY_WRAP_FORM(name, name##_init, ompi_info_t*, ompi_request_t**)
  ROCEWAY_WRAP(allgather)
  ROCEWAY_WRAP(allgatherv)
  ROCEWAY_WRAP(allreduce)
  ROCEWAY_WRAP(alltoall)
  ROCEWAY_WRAP(alltoallv)
  ROCEWAY_WRAP(alltoallw)
  ROCEWAY_WRAP(bcast)
  ROCEWAY_WRAP(exscan)
  ROCEWAY_WRAP(gather)
  ROCEWAY_WRAP(gatherv)
  ROCEWAY_WRAP(reduce)
  ROCEWAY_WRAP(reduce_scatter)
  ROCEWAY_WRAP(reduce_scatter_block)
  ROCEWAY_WRAP(scan)
  ROCEWAY_WRAP(scatter)
  ROCEWAY_WRAP(scatterv)
  ROCEWAY_WRAP(neighbor_allgather)
  ROCEWAY_WRAP(neighbor_allgatherv)
  ROCEWAY_WRAP(neighbor_alltoall)
  ROCEWAY_WRAP(neighbor_alltoallv)
  ROCEWAY_WRAP(neighbor_alltoallw)
#undef ROCEWAY_WRAP
#undef ROCEWAY_WRAP_FORM
  if (below.coll_reduce_local != nullptr) module->coll_reduce_local = reduce_local;
  after_making_module();
  return OMPI_SUCCESS;
}

mca_coll_base_module_t* make_gpu_module(ompi_communicator_t* /*communicator*/) noexcept {
  GpuModule* const module = OBJ_NEW(GpuModule);
  if (module == nullptr) end_job(host_name() + " has no memory left for a communicator");
  module->coll_module_enable = wrap_table;
  module->coll_module_disable = disable_hidden;
  return module;
}

}  // namespace
}  // namespace roceway::mca

extern "C" [[gnu::visibility("default")]] const roceway::mca::CollEntry roceway_gpu_entry{
    .is_available = roceway::mca::Stack::is_open,
    .make_module = roceway::mca::make_gpu_module,
};
