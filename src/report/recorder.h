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

  // Returns once `ending` is in the file, or after two seconds. A signal handler may call it. The
  // first ending stays, but for a signal that the rank has survived.
  void record(const Ending& ending) noexcept;
  // Writes that the rank has finalized, and then nothing more.
  void stop() noexcept;

 private:
  void run() noexcept;
  [[nodiscard]] bool is_due(Instant now) noexcept;
  void write(Instant now) noexcept;
  [[nodiscard]] bool accept(const Ending& ending) noexcept;

  std::optional<Slot> slot_;
  Sources sources_;
  Log& log_;
  const pid_t process_ = getpid();  // A child of fork() has no thread, and nothing to say.
  sem_t wakeup_{};

  // An entry does not change once `latest_` has named it.
  std::array<Ending, 16> endings_{};
  std::atomic<std::size_t> endings_used_{1};
  std::atomic<std::size_t> latest_{0};
  std::atomic<std::size_t> written_{0};
  std::atomic<bool> stopping_{false};

  // The thread's own.
  Instant started_ = std::chrono::steady_clock::now();
  Instant last_write_{};
  Instant last_early_write_{};
  std::uint64_t operations_written_ = 0;
  bool warned_ = false;
  std::thread thread_;
};

}  // namespace roceway::report
