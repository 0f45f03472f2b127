// MPI's synchronization calls.
#include <numeric>
#include <vector>

#include "mca/osc/module.h"

namespace roceway::mca {
namespace {

namespace rma = protocol::rma;

rma::Epochs& epochs(ompi_win_t* window) noexcept { return Module::of(window).window().epochs(); }

bool unchecked(int assertions) noexcept { return (assertions & MPI_MODE_NOCHECK) != 0; }

template <auto Begin>
int begin_with_group(ompi_group_t* group, int assertions, ompi_win_t* window) noexcept {
  if (group == nullptr || group == MPI_GROUP_NULL) return MPI_ERR_GROUP;
  std::vector<int> own(ompi_group_size(group));
  std::vector<int> ranks(own.size());
  std::iota(own.begin(), own.end(), 0);
  ompi_group_translate_ranks(group, static_cast<int>(own.size()), own.data(), window->w_group,
                             ranks.data());
  for (const int rank : ranks) {
    if (rank == MPI_UNDEFINED) return MPI_ERR_GROUP;
  }
  return error_code((epochs(window).*Begin)(ranks, unchecked(assertions)));
}

template <auto Call, auto... Arguments>
int call(ompi_win_t* window) noexcept {
  return error_code((epochs(window).*Call)(Arguments...));
}

// Open MPI does not check this call's rank.
template <bool Local>
int flush(int rank, ompi_win_t* window) noexcept {
  if (ompi_win_peer_invalid(window, rank) != 0) {
    return rank == MPI_PROC_NULL ? MPI_SUCCESS : MPI_ERR_RANK;
  }
  return error_code(epochs(window).flush(rank, Local));
}

}  // namespace

void fill_in_epochs(ompi_osc_base_module_t& module) noexcept {
  using rma::Epochs;
  module.osc_fence = [](int assertions, ompi_win_t* window) noexcept {
    return error_code(epochs(window).fence((assertions & MPI_MODE_NOPRECEDE) == 0,
                                           (assertions & MPI_MODE_NOSUCCEED) == 0));
  };
  module.osc_post = begin_with_group<&Epochs::post>;
  module.osc_start = begin_with_group<&Epochs::start>;
  module.osc_complete = call<&Epochs::complete>;
  module.osc_wait = call<&Epochs::wait>;
  module.osc_test = [](ompi_win_t* window, int* flag) noexcept {
    bool ended = false;
    const int result = error_code(epochs(window).test(ended));
    *flag = ended ? 1 : 0;
    return result;
  };
  module.osc_lock = [](int type, int rank, int assertions, ompi_win_t* window) noexcept {
    const auto mode = type == MPI_LOCK_SHARED ? rma::LockMode::kShared : rma::LockMode::kExclusive;
    return error_code(epochs(window).lock(rank, mode, unchecked(assertions)));
  };
  module.osc_unlock = [](int rank, ompi_win_t* window) noexcept {
    return error_code(epochs(window).unlock(rank));
  };
  module.osc_lock_all = [](int assertions, ompi_win_t* window) noexcept {
    return error_code(epochs(window).lock_all(unchecked(assertions)));
  };
  module.osc_unlock_all = call<&Epochs::unlock_all>;
  module.osc_flush = flush<false>;
  module.osc_flush_local = flush<true>;
  module.osc_flush_all = call<&Epochs::flush_all, false>;
  module.osc_flush_local_all = call<&Epochs::flush_all, true>;
  module.osc_sync = [](ompi_win_t* window) noexcept {
    epochs(window).sync();
    return int{OMPI_SUCCESS};
  };
}

}  // namespace roceway::mca
