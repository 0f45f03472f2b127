// The program's run, from MPI_Init to its call of MPI_Finalize: its times, and its report.
#pragma once

#include <memory>
#include <string>

#include "base/log.h"
#include "report/recorder.h"

namespace roceway::mca {

// A report that cannot be written is a warning, and never a failure. A RunRecord must outlive the
// worker.
class RunRecord {
 public:
  // `folder` is empty if no report is wanted.
  RunRecord(std::string folder, Log& log);
  RunRecord(const RunRecord&) = delete;
  RunRecord& operator=(const RunRecord&) = delete;
  ~RunRecord();

  [[nodiscard]] protocol::TrafficLog* traffic() const noexcept { return traffic_.get(); }

  // Called before the modex. Rank 0 makes the file, and publishes its name.
  void prepare();
  // begin() and end() mark the run, after the modex. Only the first call of each counts.
  void begin() noexcept;
  void end() noexcept;
  // Rank 0 compacts the report, once all ranks have called end().
  void finish() noexcept;

 private:
  void start_recorder();

  std::string folder_;
  Log& log_;
  std::unique_ptr<protocol::TrafficLog> traffic_;
  std::string path_;  // The report's file. Only rank 0 has it.
  report::Recorder* recorder_ = nullptr;
  bool hooked_ = false;
};

}  // namespace roceway::mca
