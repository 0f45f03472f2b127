#include "check/team.h"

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

// PMIx's thread ends a fence, perhaps after we have given it up. So this is never destroyed.
struct Bell {
  static constexpr pmix_status_t kPending = 1;

  int descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  std::atomic<pmix_status_t> status{kPending};
  pmix_info_t collect{};

  static void ring(pmix_status_t status, void* bell) noexcept {
    static_cast<Bell*>(bell)->status = status;
    eventfd_write(static_cast<Bell*>(bell)->descriptor, 1);
  }
};

}  // namespace

Team::Team() {
  if (std::getenv("PMIX_NAMESPACE") == nullptr) {
    throw Error{
        "the check was not started by a launcher with PMIx; start it on every host with "
        "`mpirun --map-by ppr:1:node roceway check` or `srun --mpi=pmix roceway check`"};
  }
  pmix_proc_t self{};
  require(PMIx_Init(&self, nullptr, 0), "reach its launcher");
  job_ = self.nspace;
  rank_ = self.rank;
  size_ = get_value(job_, PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, PMIX_UINT32)->data.uint32;
  // An estimate, which only the advice on limits rests on.
  hosts_ = size_ / get_value(job_, PMIX_RANK_WILDCARD, PMIX_LOCAL_SIZE, PMIX_UINT32)->data.uint32;
  first_on_host_ = get_value(job_, rank_, PMIX_LOCAL_RANK, PMIX_UINT16)->data.uint16 == 0;
}

void Team::leave() noexcept { PMIx_Finalize(nullptr, 0); }

void Team::share(const char* key, Bytes value, Duration patience, const Serve& serve) {
  if (!value.empty()) {
    pmix_key_t padded{};
    std::string_view{key}.copy(padded, PMIX_MAX_KEYLEN);
    pmix_value_t blob{};
    blob.type = PMIX_BYTE_OBJECT;
    blob.data.bo = {reinterpret_cast<char*>(const_cast<std::byte*>(value.data())), value.size()};
    require(PMIx_Put(PMIX_GLOBAL, padded, &blob), "publish");
  }
  require(PMIx_Commit(), "publish");
  fence(true, patience, serve);
}

std::vector<std::byte> Team::get(const char* key, std::uint32_t rank) const {
  const auto value = get_value(job_, rank, key, PMIX_BYTE_OBJECT);
  const Bytes bytes = std::as_bytes(std::span{value->data.bo.bytes, value->data.bo.size});
  return {bytes.begin(), bytes.end()};
}

void Team::fence(bool collect, Duration patience, const Serve& serve) {
  static Bell bell;
  bell.status = Bell::kPending;
  std::string_view{PMIX_COLLECT_DATA}.copy(bell.collect.key, PMIX_MAX_KEYLEN);
  bell.collect.value.type = PMIX_BOOL;
  bell.collect.value.data.flag = collect;
  const pmix_status_t started = PMIx_Fence_nb(nullptr, 0, &bell.collect, 1, Bell::ring, &bell);
  if (started == PMIX_OPERATION_SUCCEEDED) return;
  require(started, "meet the other hosts");

  Wakeups wakeups;
  wakeups.when_readable(bell.descriptor);
  wakeups.at(std::chrono::steady_clock::now() + patience);
  for (eventfd_t rings = 0; bell.status == Bell::kPending; eventfd_read(bell.descriptor, &rings)) {
    if (std::chrono::steady_clock::now() >= wakeups.deadline) {
      throw Error{host_name() + " has waited " + std::to_string(patience / 1s) +
                  " s for the other hosts. One has died, or the launcher's own TCP traffic " +
                  "crosses the fault, as with an MTU that is too large; keep the launcher on " +
                  "another network (for mpirun, oob_tcp_if_include)"};
    }
    serve(wakeups);
  }
  require(bell.status, "meet the other hosts");
}

}  // namespace roceway::check
