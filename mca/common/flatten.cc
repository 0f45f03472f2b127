#include "mca/common/flatten.h"

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "ompi/proc/proc.h"

namespace roceway::mca {
namespace {

using Runs = std::vector<protocol::rma::Run>;

// The blocks of one element of the datatype.
Runs walk(ompi_datatype_t* datatype) {
  Runs runs;
  opal_convertor_t convertor{};
  OBJ_CONSTRUCT(&convertor, opal_convertor_t);
  // From the null address, a block's address is its offset.
  opal_convertor_copy_and_prepare_for_send(ompi_proc_local()->super.proc_convertor,
                                           &datatype->super, 1, nullptr, 0, &convertor);
  for (bool done = false; !done;) {
    std::array<iovec, 64> blocks;  // NOLINT(*-member-init)
    std::uint32_t filled = blocks.size();
    std::size_t size = 0;
    done = opal_convertor_raw(&convertor, blocks.data(), &filled, &size) != 0;
    for (const iovec& block : std::span{blocks}.first(filled)) {
      add_block(runs, static_cast<std::int64_t>(address_of(block.iov_base)), block.iov_len);
    }
  }
  OBJ_DESTRUCT(&convertor);
  return runs;
}

// Open MPI leaves a datatype's pml_data to the PML. Here it holds the address of the datatype's
// runs, or 0. It is atomic because threads may use one datatype at the same time.
std::atomic_ref<std::uint64_t> kept_runs(ompi_datatype_t* datatype) noexcept {
  return std::atomic_ref{datatype->pml_data};
}

int forget_runs(MPI_Datatype datatype, int /*key*/, void* runs, void* /*state*/) noexcept {
  kept_runs(datatype).store(0, std::memory_order_relaxed);
  delete static_cast<Runs*>(runs);
  return MPI_SUCCESS;
}

// An attribute is the only way to hear of a datatype's end. Its key is freed at once and so lasts
// as long as the attribute, which leaves nothing to free when MPI ends or to renew when it
// restarts.
void free_with(ompi_datatype_t* datatype, Runs* runs) noexcept {
  int key = MPI_KEYVAL_INVALID;
  if (PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, forget_runs, &key, nullptr) == MPI_SUCCESS) {
    PMPI_Type_set_attr(datatype, key, runs);
    PMPI_Type_free_keyval(&key);
  }
}

const Runs& runs_of_derived(ompi_datatype_t* datatype) {
  std::uint64_t kept = kept_runs(datatype).load(std::memory_order_acquire);
  if (kept == 0) [[unlikely]] {
    auto runs = std::make_unique<Runs>(walk(datatype));
    const std::uint64_t own = address_of(runs.get());
    if (kept_runs(datatype).compare_exchange_strong(kept, own, std::memory_order_acq_rel)) {
      kept = own;
      free_with(datatype, runs.release());
    }
  }
  return *reinterpret_cast<const Runs*>(kept);
}

}  // namespace

protocol::rma::Layout flatten_scattered(const void* base, std::size_t count,
                                        ompi_datatype_t* datatype) {
  const std::int64_t extent = datatype->super.ub - datatype->super.lb;
  // A predefined datatype has at most two blocks, and is never freed.
  if (ompi_datatype_is_predefined(datatype) != 0) {
    return {address_of(base), walk(datatype), count, extent};
  }
  return {address_of(base), runs_of_derived(datatype), count, extent};
}

}  // namespace roceway::mca
