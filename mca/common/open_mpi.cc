#include "mca/common/open_mpi.h"

#include <dlfcn.h>
#include <ucs/debug/debug.h>

#include <csignal>
#include <cstdlib>
#include <memory>

#include "base/error.h"
#include "base/log.h"
#include "ompi/mca/rte/rte.h"
#include "opal/mca/pmix/pmix.h"

namespace roceway::mca {
namespace {

constexpr const char* kCardKey = "roceway.card";

}  // namespace

protocol::Name own_name() noexcept {
  return protocol::make_name(OMPI_PROC_MY_NAME->jobid, OMPI_PROC_MY_NAME->vpid);
}

std::size_t job_size() noexcept { return ompi_process_info.num_procs; }

void publish_card(Bytes card) {
  int result = OPAL_SUCCESS;
  OPAL_MODEX_SEND_STRING(result, OPAL_PMIX_GLOBAL, const_cast<char*>(kCardKey), card.data(),
                         static_cast<std::int32_t>(card.size()));
  if (result != OPAL_SUCCESS) {
    throw Error{host_name() + " cannot publish its address through PMIx: " + opal_strerror(result)};
  }
}

std::vector<std::byte> fetch_card(const ompi_proc_t& process) {
  int result = OPAL_SUCCESS;
  std::uint8_t* data = nullptr;
  std::size_t size = 0;
  OPAL_MODEX_RECV_STRING(result, kCardKey, &process.super.proc_name, &data, &size);
  const std::unique_ptr<std::uint8_t, decltype(&std::free)> owner{data, std::free};
  if (result != OPAL_SUCCESS) {
    const char* const host = process.super.proc_hostname;
    throw Error{"rank " + std::to_string(process.super.proc_name.vpid) + " on " +
                (host != nullptr ? host : "another host") + " has given " + host_name() +
                " no address; likely it does not use pml/roceway, so start all ranks with " +
                "`roceway run`"};
  }
  const Bytes card = std::as_bytes(std::span{data, size});
  return {card.begin(), card.end()};
}

void wait_for_job() noexcept { opal_pmix.fence(nullptr, 0); }

void restore_signal_handlers() noexcept {
  Dl_info ucx{};
  if (dladdr(reinterpret_cast<void*>(ucs_debug_disable_signal), &ucx) == 0) return;
  for (const int signal : {SIGHUP, SIGILL, SIGSEGV, SIGBUS, SIGFPE}) {
    // A user who has asked UCX for a handler is to have it.
    if (std::getenv(signal == SIGHUP ? "UCX_DEBUG_SIGNO" : "UCX_HANDLE_ERRORS") != nullptr)
      continue;
    struct sigaction action {};
    Dl_info owner{};
    if (sigaction(signal, nullptr, &action) == 0 &&
        dladdr(reinterpret_cast<void*>(action.sa_handler), &owner) != 0 &&
        owner.dli_fbase == ucx.dli_fbase) {
      ucs_debug_disable_signal(signal);
    }
  }
}

}  // namespace roceway::mca
