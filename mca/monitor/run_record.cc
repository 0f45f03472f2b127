#include "mca/monitor/run_record.h"

#include <deque>

#include "mca/common/open_mpi.h"
#include "mca/common/parameters.h"
#include "mca/release/release.h"
#include "ompi/mca/hook/base/base.h"
#include "report/ending_watch.h"

namespace roceway::mca {
namespace {

RunRecord* running = nullptr;
unsigned runs = 0;  // With sessions, a job may start MPI again.

std::string path_key() { return "roceway.report" + std::to_string(runs); }

std::uint64_t stamp_now() noexcept {
  return statistics::WaitTimes::stamp(std::chrono::steady_clock::now());
}

// Open MPI waits for all ranks after it has started the PML, and again before it finalizes the PML.
// Neither wait is the program's work, so these hooks keep them out of the run's time.
ompi_hook_base_component_t* hooks() noexcept {
  static ompi_hook_base_component_t component{};
  component.hookm_mpi_init_bottom = [](int /*argc*/, char** /*argv*/, int /*requested*/,
                                       int* /*provided*/) {
    statistics::WaitTimes& times = publisher().segment().times;
    // A total above zero means that an MPI session has already begun the run.
    if (times.total.value() == 0) times.start.set(stamp_now());
  };
  component.hookm_mpi_finalize_top = [] { running->end(); };
  return &component;
}

}  // namespace

RunRecord::RunRecord(std::string folder, Log& log)
    : folder_{std::move(folder)},
      log_{log},
      traffic_{folder_.empty() ? nullptr : std::make_unique<protocol::TrafficLog>()} {
  ++runs;
  publisher().segment().times.restart();
}

RunRecord::~RunRecord() {
  if (hooked_) ompi_hook_base_deregister_callbacks(hooks());
}

void RunRecord::prepare() {
  if (rank_of(own_name()) != 0) return;
  try {
    if (traffic_) path_ = report::create_report(folder_, publisher().segment().identity);
  } catch (const std::exception& error) {
    log_.warning(error.what() + std::string{"; the job runs on, and leaves no report"});
  }
  // The path is published with its NUL, and even if it is empty, so that no rank waits for the key.
  static_cast<void>(
      release::put(path_key().c_str(), std::as_bytes(std::span{path_.c_str(), path_.size() + 1})));
}

void RunRecord::begin() noexcept {
  statistics::WaitTimes& times = publisher().segment().times;
  if (times.start.value() != 0) return;
  times.start.set(stamp_now());
  running = this;
  hooked_ = mca_base_framework_is_open(&ompi_hook_base_framework) &&
            ompi_hook_base_register_callbacks(hooks()) == OMPI_SUCCESS;
  try {
    if (traffic_) start_recorder();
  } catch (const std::exception& error) {
    log_.warn_job("report",
                  error.what() + std::string{"; the report will lack its ranks, so give "
                                             "ROCEWAY_REPORT a folder that all hosts share"});
  }
}

void RunRecord::start_recorder() {
  const auto name = release::get({job_of(own_name()), 0}, path_key().c_str());
  if (!name || name->size() < 2) return;
  static auto* const recorders = new std::deque<report::Recorder>;  // See watch_endings().
  recorder_ = &recorders->emplace_back(
      std::string{reinterpret_cast<const char*>(name->data()), name->size() - 1},
      report::Sources{own_name(), publisher().segment(), *traffic_}, log_);
  report::watch_endings(*recorder_);
  release::watch_aborts([](std::optional<int> status) noexcept {
    report::record_ending({.state = report::State::kAborted, .status = status});
  });
}

void RunRecord::end() noexcept {
  statistics::WaitTimes& times = publisher().segment().times;
  if (times.start.value() == 0 || times.end.value() != 0) return;
  times.end.set(stamp_now());
  if (recorder_ == nullptr) return;
  recorder_->stop();
  report::stop_watching_endings();
}

void RunRecord::finish() noexcept {
  if (path_.empty()) return;
  report::compact_report(path_);
  log_.info("the report is " + path_);
}

}  // namespace roceway::mca
