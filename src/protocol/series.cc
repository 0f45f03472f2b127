#include "protocol/series.h"

#include "protocol/monitor/wait_meter.h"
#include "protocol/receiver.h"
#include "protocol/sender.h"

namespace roceway::protocol {

void SeriesRunner::start(Series& series) noexcept {
  ++counters_.collectives;
  if (!series.blocking) ++in_background_;
  series.begin();
  advance(series);
  progress();
  outbox_.flush_all();
}

void SeriesRunner::advance(Series& series) noexcept {
  if (!series.advance(*this)) return;
  if (!series.blocking) --in_background_;
  completions_.finish(series);
}

unsigned SeriesRunner::progress() noexcept {
  unsigned parts = 0;
  for (; Request* const part = completions_.take_part(); ++parts) {
    Series& series = *part->series;
    series.peer = part->peer;  // A wait for the series is put down to its last part's peer.
    if (wait_meter_.is_timing()) wait_meter_.on_step(part->peer);
    series.on_finished(*part);
    advance(series);
  }
  return parts;
}

bool SeriesRunner::post(Series& series, Send& part) noexcept {
  part.series = &series;
  part.blocking = true;  // The next part may wait for this one, so it is not batched.
  part.wakes_keeper = !series.blocking;
  // The report is to show the send even if connecting ends the job.
  if (traffic_ != nullptr) {
    traffic_->on_output(TrafficLog::Kind::kSend, *part.peer, part.envelope, part.payload.size);
  }
  if (!peers_.connect(*part.peer)) [[unlikely]] {
    return false;
  }
  if (sender_.must_pend(part)) {
    sender_.pend(part);
  } else {
    sender_.post(part);
  }
  return part.take_if_finished();
}

bool SeriesRunner::post(Series& series, Receive& part) noexcept {
  part.series = &series;
  if (traffic_ != nullptr) traffic_->on_receive(part);
  const MessageId id = receiver_.match_or_post(part);
  if (id != MessageId::kNone) receiver_.receive(part, id);
  return part.take_if_finished();
}

}  // namespace roceway::protocol
