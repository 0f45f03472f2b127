#include "protocol/series.h"

#include "protocol/receiver.h"
#include "protocol/sender.h"

namespace roceway::protocol {

void SeriesRunner::start(Series& series) noexcept {
  ++ledger_.counters.collectives;
  if (!series.blocking) ++in_background_;
  series.begin();
  advance(series);
  progress();
  outbox_.flush_all();
}

void SeriesRunner::advance(Series& series) noexcept {
  if (!series.advance(*this)) return;
  if (!series.blocking) --in_background_;
  ledger_.finish(series);
}

unsigned SeriesRunner::progress() noexcept {
  unsigned parts = 0;
  for (; Request* const part = ledger_.finished_parts.pop_front(); ++parts) {
    Series& series = *part->series;
    series.peer = part->peer;  // A wait for the series is put down to its last part's peer.
    if (ledger_.wait_meter.is_timing()) ledger_.wait_meter.on_step(part->peer);
    series.on_finished(*part);
    advance(series);
  }
  return parts;
}

bool SeriesRunner::post(Series& series, Send& part) noexcept {
  part.series = &series;
  part.blocking = true;  // The next part may wait for it, so it is not held to share packets.
  part.wakes_keeper = !series.blocking;
  if (ledger_.traffic != nullptr) {
    ledger_.traffic->on_output(TrafficLog::Kind::kSend, *part.peer, part.envelope,
                               part.payload.size);
  }
  if (!ledger_.peers.connect(*part.peer)) [[unlikely]] {
    return false;
  }
  sender_.must_pend(part) ? sender_.pend(part) : sender_.post(part);
  return part.take_if_finished();
}

bool SeriesRunner::post(Series& series, Receive& part) noexcept {
  part.series = &series;
  if (ledger_.traffic != nullptr) ledger_.traffic->on_receive(part);
  const MessageId id = receiver_.match_or_post(part);
  if (id != MessageId::kNone) receiver_.receive(part, id);
  return part.take_if_finished();
}

}  // namespace roceway::protocol
