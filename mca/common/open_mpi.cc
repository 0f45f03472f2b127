#include "mca/common/open_mpi.h"

#include "base/error.h"
#include "base/log.h"
#include "mca/release/release.h"

namespace roceway::mca {
namespace {

// The key must stay as it is, or ranks of another release would not find the address by which they
// refuse this one.
constexpr const char* kAddressKey = "roceway.card";
unsigned addresses_published = 0;

// With sessions, a job may start MPI again, and PMIx may still answer with the address of the
// earlier start. So each later start has a key of its own.
std::string key_within_job() {
  return kAddressKey + (addresses_published > 1 ? std::to_string(addresses_published) : "");
}

}  // namespace

protocol::Name own_name() noexcept {
  return protocol::make_name(OMPI_PROC_MY_NAME->jobid, OMPI_PROC_MY_NAME->vpid);
}

std::size_t job_size() noexcept { return ompi_process_info.num_procs; }

void publish_address(Bytes address) {
  int result = release::put(kAddressKey, address);
  if (++addresses_published > 1 && result == OPAL_SUCCESS)
    result = release::put(key_within_job().c_str(), address);
  if (result != OPAL_SUCCESS) {
    throw Error{host_name() + " cannot publish its address through PMIx: " + opal_strerror(result)};
  }
}

std::optional<std::vector<std::byte>> find_address(std::uint32_t rank) {
  return release::get({OMPI_PROC_MY_NAME->jobid, rank}, key_within_job().c_str());
}

std::vector<std::byte> fetch_address(const ompi_proc_t& process) {
  const bool in_own_job = process.super.proc_name.jobid == OMPI_PROC_MY_NAME->jobid;
  if (auto address = release::get(process.super.proc_name,
                                  in_own_job ? key_within_job().c_str() : kAddressKey))
    return std::move(*address);
  const std::string host = release::host_of(process);
  throw Error{"rank " + std::to_string(process.super.proc_name.vpid) + " on " +
              (host.empty() ? "another host" : host) + " has given " + host_name() +
              " no address; likely it does not use pml/roceway, so start all ranks with " +
              "`roceway run`"};
}

}  // namespace roceway::mca
