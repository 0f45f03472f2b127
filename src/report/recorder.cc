#include "report/recorder.h"

#include <poll.h>
#include <pthread.h>

#include <algorithm>

#include "base/os/background_thread.h"

namespace roceway::report {
namespace {

// How often the thread looks whether a write is due. A wait of this length counts as long.
constexpr Duration kPollInterval = 200ms;
// A rank that is ending waits no longer for a slow file system.
constexpr Duration kLongestWrite = 2s;
// How often that rank looks whether the write is done. It may be in a signal handler, so it polls.
constexpr int kWritePollMilliseconds = 1;
// A rank's interval grows by this for each rank of the job. So all ranks together write about a
// hundred times a second at most.
constexpr Duration kIntervalForEachRank = 10ms;
// The bounds of the time between two periodic writes of one rank.
constexpr Duration kShortestInterval = 1s;
constexpr Duration kLongestInterval = 1min;
constexpr int kWritesInARun = 20;  // A record is at most a twentieth of the run behind.
// The launcher may kill the other ranks with no notice once this one has gone. Within this time
// they come to wait for it, and write that down.
constexpr int kLingerMilliseconds = 800;

}  // namespace

Recorder::Recorder(const std::string& path, const Sources& sources, Log& log)
    : slot_{std::in_place, path, rank_of(sources.name)}, sources_{sources}, log_{log} {
  sem_init(&wakeup_, 0, 0);
  thread_ = start_background_thread([this] { run(); });
}

Recorder::~Recorder() {
  stop();
  sem_destroy(&wakeup_);
}

void Recorder::record(const Ending& ending) noexcept {
  if (getpid() != process_ || stopping_) return;
  const bool stays = endings_.add(std::chrono::steady_clock::now(), ending);
  await_write();
  if (stays && sources_.segment.identity.job_size > 1) poll(nullptr, 0, kLingerMilliseconds);
}

void Recorder::record_fault(int signal) noexcept {
  if (getpid() != process_ || stopping_) return;
  endings_.on_fault(std::chrono::steady_clock::now(), signal);
  await_write();
}

void Recorder::await_write() noexcept {
  const std::uint64_t wanted = ++wanted_;
  sem_post(&wakeup_);
  const Instant deadline = std::chrono::steady_clock::now() + kLongestWrite;
  while (written_ < wanted && std::chrono::steady_clock::now() < deadline)
    poll(nullptr, 0, kWritePollMilliseconds);
}

void Recorder::stop() noexcept {
  if (stopping_.exchange(true)) return;
  sem_post(&wakeup_);
  thread_.join();
  slot_.reset();
}

void Recorder::run() noexcept {
  pthread_setname_np(pthread_self(), "roceway-report");
  for (bool last = false; !last;) {
    last = stopping_;
    const Instant now = std::chrono::steady_clock::now();
    const std::uint64_t wanted = wanted_;
    const Ending ending = endings_.at(now, last ? State::kFinalized : State::kRunning);
    if (last || written_ != wanted || ending.state != state_written_ || is_due(now)) {
      write(now, ending);
    }
    written_ = wanted;
    const timespec deadline = to_timespec((now + kPollInterval).time_since_epoch());
    if (!last) sem_clockwait(&wakeup_, CLOCK_MONOTONIC, &deadline);
  }
}

bool Recorder::is_due(Instant now) noexcept {
  const Duration least = sources_.segment.identity.job_size * kIntervalForEachRank;
  const Duration interval = std::clamp(std::max(least, (now - started_) / kWritesInARun),
                                       kShortestInterval, kLongestInterval);
  if (last_write_ == Instant{} || now - last_write_ >= interval) return true;
  // A long wait that is new may be for a rank that has just failed.
  const bool is_stuck = Duration{sources_.segment.times.current.value()} >= kPollInterval &&
                        sources_.traffic.position() != position_written_;
  if (!is_stuck || now - last_early_write_ < least) return false;
  last_early_write_ = now;
  return true;
}

void Recorder::write(Instant now, const Ending& ending) noexcept {
  state_written_ = ending.state;
  last_write_ = now;
  if (Duration{sources_.segment.times.current.value()} >= kPollInterval) {
    position_written_ = sources_.traffic.position();
  }
  try {
    slot_->write(encode_record(sources_, ending, now));
  } catch (const std::exception& error) {
    if (!std::exchange(warned_, true)) {
      log_.warn_job("report", error.what() + std::string{"; the report will be incomplete"});
    }
  }
}

}  // namespace roceway::report
