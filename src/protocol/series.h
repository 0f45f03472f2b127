// Requests that consist of sends and receives, of which some wait for others, as in a collective.
// The keeper can take them to their end.
#pragma once

#include "base/counters/counters.h"
#include "protocol/request.h"

namespace roceway::protocol {

class Completions;
class Outbox;
class Peers;
class Receiver;
class Sender;
class SeriesRunner;
class TrafficLog;
class WaitMeter;

// A series is posted and handed back like any request. The size of its payload is the bytes that
// its parts move. Its functions are called on any thread, under the worker's lock.
class Series : public Request {
 public:
  Series() noexcept : Request{RequestKind::kSeries} {}
  virtual ~Series() = default;

  virtual void begin() noexcept = 0;
  // Posts the parts whose turn has come. Returns whether all have finished.
  [[nodiscard]] virtual bool advance(SeriesRunner& runner) noexcept = 0;
  virtual void on_finished(Request& part) noexcept = 0;
};

// Callers of this class hold the worker's lock.
class SeriesRunner {
 public:
  // `traffic` is null unless a report is wanted.
  SeriesRunner(Peers& peers, Outbox& outbox, Sender& sender, Receiver& receiver,
               Completions& completions, WaitMeter& wait_meter, TrafficLog* traffic,
               Counters& counters) noexcept
      : peers_{peers},
        outbox_{outbox},
        sender_{sender},
        receiver_{receiver},
        completions_{completions},
        wait_meter_{wait_meter},
        traffic_{traffic},
        counters_{counters} {}

  void start(Series& series) noexcept;
  // Advances each series of which a part has finished. Returns the number of such parts.
  unsigned progress() noexcept;
  // Whether any nonblocking series is open.
  [[nodiscard]] bool any_in_background() const noexcept { return in_background_ != 0; }

  // Both return whether the part has finished already. If so, on_finished() is not called for it.
  [[nodiscard]] bool post(Series& series, Send& part) noexcept;
  [[nodiscard]] bool post(Series& series, Receive& part) noexcept;

 private:
  void advance(Series& series) noexcept;

  Peers& peers_;
  Outbox& outbox_;
  Sender& sender_;
  Receiver& receiver_;
  Completions& completions_;
  WaitMeter& wait_meter_;
  TrafficLog* const traffic_;
  Counters& counters_;
  std::size_t in_background_ = 0;
};

}  // namespace roceway::protocol
