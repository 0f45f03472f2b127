// Puts a connection's datagrams on a path: the UD stream's fragments, acknowledgements, and queries
// for the peer's count.
#pragma once

#include "base/timer_table.h"
#include "endpoint/path/path_validator.h"
#include "endpoint/ud/ud_receiver.h"

namespace roceway::endpoint {

// Every datagram carries the receiver's acknowledgement.
class UdSender {
 public:
  UdSender(Counters& counters, Devices& devices, const ControlChannel& control,
           IdleState& idle_state, const Paths& paths, PathValidator& validator,
           UdReceiver& receiver) noexcept
      : counters_{counters},
        devices_{devices},
        control_{control},
        idle_state_{idle_state},
        paths_{paths},
        validator_{validator},
        receiver_{receiver},
        stream_{idle_state.stream, counters} {
    timers_.set(Timer::kCountQuery, Instant{});
  }

  [[nodiscard]] StreamSender& stream() noexcept { return stream_; }
  // The path that the stream takes, or null if there is none.
  [[nodiscard]] Path* path() const noexcept { return path_; }
  // `flow_moved` says that some path has changed its flow.
  void set_path(Path* path, bool flow_moved) noexcept {
    if (std::exchange(path_, path) != path || flow_moved) stream_.on_new_path();
  }

  // Sends what the stream's window allows, and an acknowledgement if one is due.
  void transmit(Instant now);
  void send_ack(Instant now, const Path& path) noexcept { send_empty(now, path, false); }
  // Asks the peer for its count of delivered messages, unless it was asked lately. `delivered` is
  // the count as last heard.
  void query_count(Instant now, std::uint32_t delivered) noexcept;

  // When transmit() next has a datagram to send.
  [[nodiscard]] Instant deadline(Instant now) const noexcept;
  // When query_count() will ask again.
  [[nodiscard]] Instant next_query() const noexcept { return timers_.deadline(Timer::kCountQuery); }

 private:
  enum class Timer : std::uint8_t {
    kCountQuery,  // Spaces out the queries for a count that does not move.
    kCount,
  };

  void transmit_stream(Instant now, Path& path);
  void send_empty(Instant now, const Path& path, bool urgent) noexcept;
  // Adds `datagram` to the batch for `path`, which flush() sends.
  void add(Instant now, const Path& path, Datagram& datagram) noexcept;
  void flush(const Path& path) noexcept;

  Counters& counters_;
  Devices& devices_;
  const ControlChannel& control_;
  const IdleState& idle_state_;
  const Paths& paths_;
  PathValidator& validator_;
  UdReceiver& receiver_;
  StreamSender stream_;
  Path* path_ = nullptr;
  TimerTable<Timer> timers_;
  std::uint32_t count_at_query_ = 0;
  std::uint8_t queries_ = 0;  // The number of queries since the count last moved.
  bool port_was_full_ = false;
};

}  // namespace roceway::endpoint
