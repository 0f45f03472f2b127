#include "mca/common/stack.h"

#include "mca/coll/placements.h"
#include "mca/common/gpu_memory.h"
#include "mca/common/open_mpi.h"
#include "mca/common/parameters.h"
#include "mca/monitor/hang_watch.h"
#include "opal/runtime/opal_progress.h"

namespace roceway::mca {

Stack::Stack()
    : settings_{read_settings()},
      log_{settings_.log_level},
      host_{settings_},
      worker_{open_environment(),
              {own_name(), job_size(), end_job, settings_.shared_memory,
               &publisher().segment().waits, &publisher().segment().times, run_record_.traffic(),
               opal_progress_yield_when_idle, opal_using_threads()}} {
  watch_for_gpus(settings_.gpu_direct);
  publish_address(worker_.address());
  publish_host_key();
  run_record_.prepare();
  worker_.start_keeper();
}

endpoint::Environment Stack::open_environment() {
  review_parameters(log_);
  publisher().publish(rank_of(own_name()), static_cast<std::uint32_t>(job_size()), log_);
  host_.open_nics(counters(), log_, job_size());
  return {settings_, counters(), log_, host_};
}

void Stack::open() noexcept {
  try {
    instance = new Stack;
  } catch (const std::exception& error) {
    end_job(error.what());
  }
}

void Stack::on_processes(std::span<ompi_proc_t* const> processes) noexcept {
  hang_watch::start(worker(), instance->settings_, instance->log_, processes);
}

void Stack::start_closing() noexcept {
  instance->run_record_.end();
  if (instance->settings_.summary) {
    auto* const first = ompi_proc_for_name({job_of(own_name()), 0});
    instance->summary_.start(worker(), meet(*reinterpret_cast<ompi_proc_t*>(first)));
  }
  worker().start_closing();
}

void Stack::close() noexcept {
  hang_watch::stop();
  if (instance->settings_.summary) instance->summary_.finish(worker());
  instance->run_record_.finish();
  delete std::exchange(instance, nullptr);
  publisher().withdraw();
}

protocol::Peer& Stack::meet(ompi_proc_t& process) noexcept {
  const auto during = worker().in_brief_call();  // Asking the launcher may take a while.
  try {
    // Open MPI says who shares a host: to UCX, all who share a kernel do.
    protocol::Peer& peer = worker().add_peer(fetch_address(process),
                                             OPAL_PROC_ON_LOCAL_NODE(process.super.proc_flags));
    instance->known_peers_.add(process, peer);
    return peer;
  } catch (const std::exception& error) {
    end_job(error.what());
  }
}

}  // namespace roceway::mca
