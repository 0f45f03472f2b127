// Requests that consist of sends and receives, of which some wait for others. The keeper can take
// them to their end.
#pragma once

#include "protocol/request.h"

namespace roceway::protocol {

struct Ledger;
class Outbox;
class Receiver;
class Sender;
class SeriesRunner;

// It is posted and given back like any request. The size of its payload is the bytes that its parts
// move. Any thread may make these calls, under the worker's lock.
class Series : public Request {
 public:
  Series() noexcept : Request{false} { is_series = true; }
  virtual ~Series() = default;

  virtual void begin() noexcept = 0;
  // Posts the parts whose turn has come. Returns whether all have finished.
  [[nodiscard]] virtual bool advance(SeriesRunner& runner) noexcept = 0;
  virtual void on_finished(Request& part) noexcept = 0;
};

// All its calls need the worker's lock.
class SeriesRunner {
 public:
  SeriesRunner(Ledger& ledger, Outbox& outbox, Sender& sender, Receiver& receiver) noexcept
      : ledger_{ledger}, outbox_{outbox}, sender_{sender}, receiver_{receiver} {}

  void start(Series& series) noexcept;
  // Advances those whose parts have finished. Returns how many parts that were.
  unsigned progress() noexcept;
  // Whether any goes on while the program does not wait for it.
  [[nodiscard]] bool any_in_background() const noexcept { return in_background_ != 0; }

  // These two return whether the part has finished already. If so, on_finished() is not called.
  [[nodiscard]] bool post(Series& series, Send& part) noexcept;
  [[nodiscard]] bool post(Series& series, Receive& part) noexcept;

 private:
  void advance(Series& series) noexcept;

  Ledger& ledger_;
  Outbox& outbox_;
  Sender& sender_;
  Receiver& receiver_;
  std::size_t in_background_ = 0;
};

}  // namespace roceway::protocol
