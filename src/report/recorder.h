// The thread that keeps a rank's record in the report up to date.
#pragma once

#include <semaphore.h>

#include <atomic>
#include <optional>
#include <thread>

#include "base/log.h"
#include "report/record.h"
#include "report/report_file.h"

namespace roceway::report {

// SIGKILL gives no notice, so the record is written now and then too. It is not the keeper that
// does so, since a file system may be slow, and the keeper may be what has crashed.
class Recorder {
 public:
  // `sources` and `log` are used until stop(). Throws Error or std::system_error.
  Recorder(const std::string& path, const Sources& sources, Log& log);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder();

  // Returns once `ending` is in the file, or after two seconds. A signal handler may call it.
  void record(const Ending& ending) noexcept;
  // As record(), for a fault that goes to Endings::on_fault().
  void record_fault(int signal) noexcept;
  // Writes that the rank has finalized, and then nothing more.
  void stop() noexcept;

 private:
  void run() noexcept;
  [[nodiscard]] bool is_due(Instant now) noexcept;
  void write(Instant now, const Ending& ending) noexcept;
  void await_write() noexcept;

  std::optional<Slot> slot_;
  Sources sources_;
  Log& log_;
  const pid_t process_ = getpid();  // A child of fork() has no thread, and nothing to say.
  sem_t wakeup_{};

  Endings endings_;
  // Writes that callers have asked for, and how many of those the file satisfies.
  std::atomic<std::uint64_t> wanted_{0};
  std::atomic<std::uint64_t> written_{0};
  std::atomic<bool> stopping_{false};

  // Only the recorder's thread uses these.
  Instant started_ = std::chrono::steady_clock::now();
  Instant last_write_{};
  Instant last_early_write_{};
  State state_written_ = State::kRunning;
  std::pair<std::uint64_t, std::uint64_t> position_written_;
  bool warned_ = false;
  std::thread thread_;
};

}  // namespace roceway::report
