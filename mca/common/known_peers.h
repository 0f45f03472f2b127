// Maps Open MPI's processes to the worker's peers.
#pragma once

#include <atomic>
#include <mutex>
#include <unordered_map>

#include "mca/common/prelude.h"

#include "ompi/proc/proc.h"
#include "protocol/peer/peer.h"

namespace roceway::mca {

#ifdef OMPI_PROC_ENDPOINT_TAG_PML

class KnownPeers {
 public:
  // Returns null until the process has been added.
  [[nodiscard]] static protocol::Peer* find(ompi_proc_t& process) noexcept {
    return static_cast<protocol::Peer*>(slot(process).load(std::memory_order_acquire));
  }
  static void add(ompi_proc_t& process, protocol::Peer& peer) noexcept {
    slot(process).store(&peer, std::memory_order_release);
  }

 private:
  static std::atomic_ref<void*> slot(ompi_proc_t& process) noexcept {
    return std::atomic_ref{process.proc_endpoints[OMPI_PROC_ENDPOINT_TAG_PML]};
  }
};

#else

// A process has a place for the PML's use only in an Open MPI that was built with UCX.
class KnownPeers {
 public:
  [[nodiscard]] protocol::Peer* find(ompi_proc_t& process) noexcept {
    const std::lock_guard hold{mutex_};
    const auto found = peers_.find(key(process));
    return found != peers_.end() ? found->second : nullptr;
  }
  void add(ompi_proc_t& process, protocol::Peer& peer) {
    const std::lock_guard hold{mutex_};
    peers_.emplace(key(process), &peer);
  }

 private:
  static std::uint64_t key(const ompi_proc_t& process) noexcept {
    return std::uint64_t{process.super.proc_name.jobid} << 32 | process.super.proc_name.vpid;
  }

  std::mutex mutex_;
  std::unordered_map<std::uint64_t, protocol::Peer*> peers_;
};

#endif

}  // namespace roceway::mca
