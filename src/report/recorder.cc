#include "report/recorder.h"

#include <poll.h>
#include <pthread.h>

#include <algorithm>

#include "base/background_thread.h"

namespace roceway::report {
namespace {

constexpr Duration kLookInterval = 200ms;
constexpr Duration kLongestWrite = 2s;
// So all of a job's ranks together write about a hundred times a second at most.
constexpr Duration kIntervalForEachRank = 10ms;
constexpr Duration kShortestInterval = 1s;
constexpr Duration kLongestInterval = 1min;
constexpr int kWritesInARun = 20;  // A record is at most this part of the run behind.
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

bool Recorder::accept(const Ending& ending) noexcept {
  const auto yields_to = [&ending](State earlier) {
    return earlier == State::kRunning ||
           (earlier == State::kSignalled && ending.state > State::kExited);
  };
  std::size_t latest = latest_;
  if (!yields_to(endings_[latest].state)) return false;
  const std::size_t own = endings_used_++;
  if (own >= endings_.size()) return false;
  endings_[own] = ending;
  while (yields_to(endings_[latest].state)) {
    if (latest_.compare_exchange_weak(latest, own)) return true;
  }
  return false;
}

void Recorder::record(const Ending& ending) noexcept {
  if (getpid() != process_ || stopping_) return;
  const bool accepted = accept(ending);
  sem_post(&wakeup_);
  const Instant deadline = std::chrono::steady_clock::now() + kLongestWrite;
  while (written_ != latest_ && std::chrono::steady_clock::now() < deadline) poll(nullptr, 0, 1);
  if (accepted && ending.state > State::kSignalled && sources_.segment.identity.job_size > 1) {
    poll(nullptr, 0, kLingerMilliseconds);
  }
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
    if (last || written_ != latest_ || is_due(now)) write(now);
    const timespec deadline = to_timespec((now + kLookInterval).time_since_epoch());
    if (!last) sem_clockwait(&wakeup_, CLOCK_MONOTONIC, &deadline);
  }
}

bool Recorder::is_due(Instant now) noexcept {
  const Duration least = sources_.segment.identity.job_size * kIntervalForEachRank;
  const Duration interval = std::clamp(std::max(least, (now - started_) / kWritesInARun),
                                       kShortestInterval, kLongestInterval);
  if (last_write_ == Instant{} || now - last_write_ >= interval) return true;
  // A long wait that is new may be for a rank that has just failed.
  const bool is_stuck = Duration{sources_.segment.times.current.value()} >= kLookInterval &&
                        sources_.traffic.operations() != operations_written_;
  if (!is_stuck || now - last_early_write_ < least) return false;
  last_early_write_ = now;
  return true;
}

void Recorder::write(Instant now) noexcept {
  const std::size_t latest = latest_;
  Ending ending = endings_[latest];
  if (stopping_ && ending.state <= State::kSignalled) ending = {State::kFinalized};
  last_write_ = now;
  if (Duration{sources_.segment.times.current.value()} >= kLookInterval) {
    operations_written_ = sources_.traffic.operations();
  }
  try {
    slot_->write(encode_record(sources_, ending, now));
  } catch (const std::exception& error) {
    if (!std::exchange(warned_, true)) {
      log_.warn_job("report", error.what() + std::string{"; the report will be incomplete"});
    }
  }
  written_ = latest;
}

}  // namespace roceway::report
