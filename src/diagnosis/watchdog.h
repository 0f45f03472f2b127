// Decides when a rank asks the whole job: because a user wants to know, or because nothing has
// moved for long. The watchdog does no I/O, and is given the time.
#pragma once

#include "diagnosis/inquiry.h"
#include "diagnosis/verdict.h"

namespace roceway::diagnosis {

class Watchdog {
 public:
  struct Options {
    std::uint32_t rank = 0;
    std::uint32_t job_size = 1;
    Duration timeout{};  // Zero for no timeout.
    std::function<void(const JobState&)> on_answer;
    // This is called at one rank, and once until the stuck ranks have moved.
    std::function<void(const Verdict&)> on_stuck;
  };

  Watchdog(Instant now, OwnRank& own, Options options);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;

  // Asks the job on behalf of a user, and leads to a call of on_answer. There is one such question
  // at a time.
  void ask() noexcept { asked_ = true; }
  void on_note(Instant now, Bytes note) { inquiry_.on_note(now, note); }
  // Call this after each ask() and on_note(), and at the time that it returns.
  [[nodiscard]] Instant run(Instant now);

 private:
  void on_query(Instant now, Inquiry::Purpose purpose, std::uint32_t root);
  void on_alarm(Instant now);
  void on_result(Instant now, const Inquiry::Result& result);
  // How long this rank lets the job be quiet before it asks.
  [[nodiscard]] Duration own_timeout() const noexcept;

  OwnRank& own_;
  Options options_;
  Inquiry inquiry_;
  bool asked_ = false;
  bool leads_ = false;  // This rank has started the last inquiry that it knows of.
  Instant alarm_;
};

}  // namespace roceway::diagnosis
