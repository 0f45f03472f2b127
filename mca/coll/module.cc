// What coll/roceway keeps for a communicator, and how a call reaches a schedule or the module
// below.
#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <new>
#include <tuple>

#include "base/collective_tags.h"
#include "mca/coll/collectives.h"
#include "mca/coll/entry.h"
#include "mca/coll/han.h"
#include "mca/coll/placements.h"
#include "mca/common/stack.h"
#include "mca/pml/thread_order.h"
#include "ompi/mca/coll/base/coll_tags.h"

namespace roceway::mca {
namespace {

using Form = CollectiveRequest::Form;

// The function and module of lower priority that serve a call which coll/roceway declines. Open MPI
// keeps every module of a communicator until the communicator is freed.
struct Below {
  void (*function)();
  mca_coll_base_module_t* module;
};

constexpr std::size_t kForms = 3;
// State::below() is indexed by Open MPI's tag of the collective. The tags count down, from the
// first to the last collective that coll/roceway serves.
constexpr int kFirstTag = MCA_COLL_BASE_TAG_ALLGATHER;
constexpr std::size_t kTags = kFirstTag - MCA_COLL_BASE_TAG_REDUCE_SCATTER_BLOCK + 1;

std::atomic<std::uint64_t> communicators_made{0};

class State {
 public:
  [[nodiscard]] std::uint64_t serial() const noexcept { return serial_; }
  // Making a communicator is not to cost more, so the placement is looked up at its first
  // collective.
  [[nodiscard]] const collective::Placement* placement(ompi_communicator_t* communicator) {
    std::call_once(placed_, [&] { placement_ = placement_of(communicator); });
    return placement_.get();
  }
  [[nodiscard]] Below& below(int tag, Form form) noexcept {
    return below_[kFirstTag - tag][static_cast<std::size_t>(form)];
  }
  [[nodiscard]] int take_tag(int blocking_tag, Form form) noexcept {
    return tags_.take(blocking_tag, form == Form::kPersistent);
  }

 private:
  std::uint64_t serial_ = ++communicators_made;
  ScheduledTags tags_;
  std::once_flag placed_;
  std::shared_ptr<const collective::Placement> placement_;
  std::array<std::array<Below, kForms>, kTags> below_{};
};

// Open MPI allocates the module, so its state is constructed and destroyed by the callbacks below.
struct CollModule : mca_coll_base_module_t {
  State state;
};

State& state_of(mca_coll_base_module_t* module) noexcept {
  return static_cast<CollModule*>(module)->state;
}
void construct_module(CollModule* module) noexcept { std::construct_at(&module->state); }
void destruct_module(CollModule* module) noexcept { std::destroy_at(&module->state); }

OBJ_CLASS_INSTANCE(CollModule, mca_coll_base_module_t, construct_module, destruct_module);

// The blocking, nonblocking and persistent functions of one collective.
template <int Tag, auto Plan>
struct Forms;

template <int Tag, typename... Arguments, void (*Plan)(Call&, Arguments...)>
struct Forms<Tag, Plan> {
  // `last` are the arguments between the communicator and the module.
  template <Form Which, typename... Last>
  static int serve(Arguments... arguments, ompi_communicator_t* communicator, Last... last,
                   mca_coll_base_module_t* module) noexcept {
    after_wait();
    State& state = state_of(module);
    CollectiveRequest* request = nullptr;
    try {
      if (const collective::Placement* const placement = state.placement(communicator)) {
        Call call{communicator, state.serial(), {*placement, ompi_comm_rank(communicator)}, Which};
        Plan(call, arguments...);
        if (call.error != MPI_SUCCESS) return call.error;
        request = call.request;
        // Several nonblocking collectives may be open, and each must match only its own messages.
        const bool needs_tag = request != nullptr && Which != Form::kBlocking && !call.is_empty;
        const int tag = needs_tag ? state.take_tag(Tag, Which) : Tag;
        if (request != nullptr) request->address(tag);
      }
    } catch (const std::bad_alloc&) {
      // The other ranks have started, and would wait for ever if this one returned an error.
      end_job(host_name() + " has no memory left for a collective; run fewer ranks on it, or " +
              "leave collectives to Open MPI with --mca coll ^roceway");
    }
    if (request == nullptr) {
      const Below& below = state.below(Tag, Which);
      using Function =
          int (*)(Arguments..., ompi_communicator_t*, Last..., mca_coll_base_module_t*);
      return reinterpret_cast<Function>(below.function)(arguments..., communicator, last...,
                                                        below.module);
    }
    if constexpr (Which == Form::kBlocking) {
      return request->run_and_release();
    } else {
      *std::get<ompi_request_t**>(std::tuple{last...}) = request->hand_to_program();
      return OMPI_SUCCESS;
    }
  }

  // A form that no module below has is left out, and Open MPI reports that.
  template <Form Which, typename... Last, typename Function>
  static void offer(mca_coll_base_module_t* module, Function& own, Function below,
                    mca_coll_base_module_t* its_module) noexcept {
    if (below == nullptr || han::must_stay_on_top(*its_module)) return;
    state_of(module).below(Tag, Which) = {reinterpret_cast<void (*)()>(below), its_module};
    own = [](Arguments... arguments, ompi_communicator_t* communicator, Last... last,
             mca_coll_base_module_t* self) noexcept {
      return serve<Which, Last...>(arguments..., communicator, last..., self);
    };
  }
};

// The modules of lower priority have filled in the communicator's table by now.
int enable(mca_coll_base_module_t* module, ompi_communicator_t* communicator) noexcept {
  const mca_coll_base_comm_coll_t& table = *communicator->c_coll;
#define ROCEWAY_SLOT(name) \
  module, module->coll_##name, table.coll_##name, table.coll_##name##_module
#define ROCEWAY_OFFER(name, TAG)                                                              \
  {                                                                                           \
    using Own = Forms<MCA_COLL_BASE_TAG_##TAG, plan_##name>;                                  \
    Own::offer<Form::kBlocking>(ROCEWAY_SLOT(name));                                          \
    Own::offer<Form::kNonblocking, ompi_request_t**>(ROCEWAY_SLOT(i##name));                  \
    Own::offer<Form::kPersistent, ompi_info_t*, ompi_request_t**>(ROCEWAY_SLOT(name##_init)); \
  }
  ROCEWAY_OFFER(allgather, ALLGATHER)
  ROCEWAY_OFFER(allgatherv, ALLGATHERV)
  ROCEWAY_OFFER(allreduce, ALLREDUCE)
  ROCEWAY_OFFER(alltoall, ALLTOALL)
  ROCEWAY_OFFER(alltoallv, ALLTOALLV)
  ROCEWAY_OFFER(barrier, BARRIER)
  ROCEWAY_OFFER(bcast, BCAST)
  ROCEWAY_OFFER(reduce, REDUCE)
  ROCEWAY_OFFER(reduce_scatter, REDUCE_SCATTER)
  ROCEWAY_OFFER(reduce_scatter_block, REDUCE_SCATTER_BLOCK)
#undef ROCEWAY_OFFER
#undef ROCEWAY_SLOT
  after_making_module();
  return OMPI_SUCCESS;
}

mca_coll_base_module_t* make_coll_module(ompi_communicator_t* communicator) noexcept {
  if (OMPI_COMM_IS_INTER(communicator) || ompi_comm_size(communicator) < 2) return nullptr;
  CollModule* const module = OBJ_NEW(CollModule);
  if (module == nullptr) end_job(host_name() + " has no memory left for a communicator");
  module->coll_module_enable = enable;
  return module;
}

}  // namespace
}  // namespace roceway::mca

extern "C" [[gnu::visibility("default")]] const roceway::mca::CollEntry roceway_coll_entry{
    .is_available = roceway::mca::Stack::is_open,
    .make_module = roceway::mca::make_coll_module,
};
