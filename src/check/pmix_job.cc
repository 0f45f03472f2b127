#include "check/pmix_job.h"

#include <pmix.h>
#include <sys/eventfd.h>

#include <atomic>
#include <cstdlib>
#include <memory>

#include "base/error.h"
#include "base/log.h"

namespace roceway::check {
namespace {

void require(pmix_status_t status, const std::string& what) {
  if (status == PMIX_SUCCESS) return;
  throw Error{host_name() + " cannot " + what + " through PMIx (" + PMIx_Error_string(status) +
              "); see the launcher's own messages"};
}

struct Release {
  void operator()(pmix_value_t* value) const noexcept { PMIX_VALUE_RELEASE(value); }
};

std::unique_ptr<pmix_value_t, Release> get_value(const std::string& job, pmix_rank_t rank,
                                                 const std::string& key, pmix_data_type_t type) {
  pmix_proc_t process{};
  job.copy(process.nspace, PMIX_MAX_NSLEN);
  process.rank = rank;
  pmix_key_t padded{};
  key.copy(padded, PMIX_MAX_KEYLEN);
  pmix_value_t* found = nullptr;
  require(PMIx_Get(&process, padded, nullptr, 0, &found), "get " + key);
  std::unique_ptr<pmix_value_t, Release> value{found};
  require(value->type == type ? PMIX_SUCCESS : PMIX_ERR_TYPE_MISMATCH, "get " + key);
  return value;
}

// PMIx's thread ends a fence, perhaps after we have given it up. So the fence's state is static,
// and outlives the call.
struct FenceState {
  static constexpr pmix_status_t kPending = 1;

  int descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  std::atomic<pmix_status_t> status{kPending};
  pmix_info_t collect{};

  static void on_done(pmix_status_t status, void* state) noexcept {
    static_cast<FenceState*>(state)->status = status;
    eventfd_write(static_cast<FenceState*>(state)->descriptor, 1);
  }
};

}  // namespace

PmixJob::PmixJob() {
  if (std::getenv("PMIX_NAMESPACE") == nullptr) {
    throw Error{
        "the check was not started by a launcher with PMIx; start it on every host with "
        "`mpirun --map-by ppr:1:node roceway check` or `srun --mpi=pmix roceway check`"};
  }
  pmix_proc_t self{};
  require(PMIx_Init(&self, nullptr, 0), "reach its launcher");
  name_ = self.nspace;
  rank_ = self.rank;
  size_ = get_value(name_, PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, PMIX_UINT32)->data.uint32;
  // The number of hosts is an estimate, which only the advice on limits rests on.
  hosts_ = size_ / get_value(name_, PMIX_RANK_WILDCARD, PMIX_LOCAL_SIZE, PMIX_UINT32)->data.uint32;
  first_on_host_ = get_value(name_, rank_, PMIX_LOCAL_RANK, PMIX_UINT16)->data.uint16 == 0;
}

void PmixJob::leave() noexcept { PMIx_Finalize(nullptr, 0); }

void PmixJob::exchange(const char* key, Bytes value, Duration timeout, const Serve& serve) {
  if (!value.empty()) {
    pmix_key_t padded{};
    std::string_view{key}.copy(padded, PMIX_MAX_KEYLEN);
    pmix_value_t blob{};
    blob.type = PMIX_BYTE_OBJECT;
    blob.data.bo = {reinterpret_cast<char*>(const_cast<std::byte*>(value.data())), value.size()};
    require(PMIx_Put(PMIX_GLOBAL, padded, &blob), "publish");
  }
  require(PMIx_Commit(), "publish");
  fence(true, timeout, serve);
}

std::vector<std::byte> PmixJob::get(const char* key, std::uint32_t rank) const {
  const auto value = get_value(name_, rank, key, PMIX_BYTE_OBJECT);
  const Bytes bytes = std::as_bytes(std::span{value->data.bo.bytes, value->data.bo.size});
  return {bytes.begin(), bytes.end()};
}

void PmixJob::fence(bool collect, Duration timeout, const Serve& serve) {
  static FenceState state;
  state.status = FenceState::kPending;
  std::string_view{PMIX_COLLECT_DATA}.copy(state.collect.key, PMIX_MAX_KEYLEN);
  state.collect.value.type = PMIX_BOOL;
  state.collect.value.data.flag = collect;
  const pmix_status_t started =
      PMIx_Fence_nb(nullptr, 0, &state.collect, 1, FenceState::on_done, &state);
  if (started == PMIX_OPERATION_SUCCEEDED) return;
  require(started, "meet the other hosts");

  Wakeups wakeups;
  wakeups.when_readable(state.descriptor);
  wakeups.at(std::chrono::steady_clock::now() + timeout);
  for (eventfd_t signals = 0; state.status == FenceState::kPending;
       eventfd_read(state.descriptor, &signals)) {
    if (std::chrono::steady_clock::now() >= wakeups.deadline) {
      throw Error{host_name() + " has waited " + std::to_string(timeout / 1s) +
                  " s for the other hosts. One has died, or the launcher's own TCP traffic " +
                  "crosses the fault, as with an MTU that is too large; keep the launcher on " +
                  "another network (for mpirun, oob_tcp_if_include)"};
    }
    serve(wakeups);
  }
  require(state.status, "meet the other hosts");
}

}  // namespace roceway::check
