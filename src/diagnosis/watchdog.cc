#include "diagnosis/watchdog.h"

#include <utility>

namespace roceway::diagnosis {
namespace {

// Each rank waits so much longer than the rank before, whose query has reached it by then. So rank
// 0 asks, and another only if all before it are stopped or have moved.
constexpr Duration kStagger = 3s;
// An alarm that finds an inquiry running is tried again after this time.
constexpr Duration kRetryWhileBusy = kStagger / 3;

}  // namespace

Watchdog::Watchdog(Instant now, OwnRank& own, Options options)
    : own_{own},
      options_{std::move(options)},
      inquiry_{own, options_.rank, options_.job_size, std::bind_front(&Watchdog::on_query, this)},
      alarm_{options_.timeout == 0s ? kNever : now + own_timeout()} {}

Duration Watchdog::own_timeout() const noexcept {
  return options_.timeout + (leads_ ? 0 : options_.rank) * kStagger;
}

void Watchdog::on_query(Instant now, Inquiry::Purpose purpose, std::uint32_t root) {
  if (purpose == Inquiry::Purpose::kUser || alarm_ == kNever) return;
  if (inquiry_.running() == Inquiry::Purpose::kWatch) {
    if (root > options_.rank) return;
    inquiry_.abandon();
  }
  leads_ = false;
  alarm_ = now + own_timeout() + 2 * kStagger;  // The root's inquiry takes time too.
}

Instant Watchdog::run(Instant now) {
  inquiry_.on_timer(now);
  if (const auto result = inquiry_.poll_result(now)) on_result(now, *result);
  if (!inquiry_.running() && std::exchange(asked_, false)) {
    inquiry_.start(now, Inquiry::Purpose::kUser);
  }
  if (now >= alarm_) on_alarm(now);
  return std::min(inquiry_.deadline(), alarm_);
}

void Watchdog::on_alarm(Instant now) {
  const Pulse pulse = own_.pulse();
  // When a job that was suspended goes on, the alarms of all its ranks are overdue at once.
  if (now > alarm_ + kStagger || inquiry_.is_reported(pulse)) {
    alarm_ = now + own_timeout();
  } else if (now < pulse.last_move + own_timeout()) {
    leads_ = false;
    alarm_ = pulse.last_move + own_timeout();
  } else if (inquiry_.running()) {
    alarm_ = now + kRetryWhileBusy;
  } else {
    leads_ = true;
    alarm_ = now + own_timeout();
    inquiry_.start(now, Inquiry::Purpose::kWatch, options_.timeout);
  }
}

void Watchdog::on_result(Instant now, const Inquiry::Result& result) {
  if (result.purpose == Inquiry::Purpose::kUser) {
    options_.on_answer(result.job);
    return;
  }
  if (result.purpose != Inquiry::Purpose::kWatch) return;
  if (result.job.empty()) {
    alarm_ = now + std::max(options_.timeout - result.least_quiet, options_.timeout / 8);
    return;
  }
  const Verdict verdict = judge(result.job);
  const auto is_reported = [&](std::uint32_t rank) { return result.job[rank].reported; };
  if (std::ranges::all_of(verdict.stuck, is_reported)) return;
  options_.on_stuck(verdict);
  inquiry_.start(now, Inquiry::Purpose::kReported);
}

}  // namespace roceway::diagnosis
