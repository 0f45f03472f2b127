// A connection while something goes on in it. It joins the paths, the stream, the lanes and the
// sequence, and watches over the peer.
#pragma once

#include <string>
#include <string_view>

#include "endpoint/liveness/failure_detector.h"
#include "endpoint/path/paths.h"
#include "endpoint/rc/lanes.h"
#include "endpoint/send/send_queue.h"
#include "endpoint/ud/ack_tracker.h"
#include "endpoint/ud/reassembly.h"

namespace roceway::endpoint {

class ActiveState : public Link<Ending>, public Link<Failed>, public Link<AwaitingPath> {
 public:
  ActiveState(Connection& connection, Shared& shared, IdleState& idle_state);
  ~ActiveState();

  [[nodiscard]] Connection& connection() const noexcept { return connection_; }
  [[nodiscard]] SendQueue& send_queue() noexcept { return send_queue_; }
  [[nodiscard]] Fault fault() const noexcept { return fault_; }
  [[nodiscard]] const std::string& failure() const noexcept { return failure_; }
  [[nodiscard]] bool failed() const noexcept { return fault_ != Fault::kNone; }

  // As Connection's.
  void start();
  void check() noexcept;
  void on_goodbye() noexcept;
  [[nodiscard]] std::vector<Callback> cancel(const void* owner) noexcept;
  [[nodiscard]] bool is_stopping() const noexcept;
  // For a message of `size` bytes that was added to the sequence, and has been written.
  void send_added(std::size_t size) noexcept {
    if (!send_queue_.start_added() || idle_ticks_ != 0) [[unlikely]] {
      on_submitted(size);
    }
  }
  // For anything else that was.
  void on_submitted(std::size_t size) noexcept;
  void on_flush() noexcept;
  void request_ack() noexcept;
  [[gnu::cold]] void fail(Fault fault, std::string_view detail = {},
                          device::CompletionStatus cause = device::CompletionStatus::kOk) noexcept;

  // For the transport.
  void on_control(const ControlMessage& message, const Origin& origin);
  // The last of a batch must be followed by advance().
  void on_datagram(const Datagram& datagram, MutableBytes bytes, const Origin& origin);
  // Does all that the last event has made possible, and sets the timer.
  void advance(Instant now) noexcept;
  // Whether a datagram may come from another port than the peer's own.
  [[nodiscard]] bool admits(const Origin& origin);
  // Returns the flow on which to answer.
  [[nodiscard]] std::uint8_t on_ping(Instant now, const ControlMessage& ping, const Origin& origin);
  // The read that tries a new queue pair has ended.
  [[gnu::cold]] void on_proof(Lane& lane, device::CompletionStatus outcome) noexcept;
  // Another active state has made its lanes give up their place.
  void on_evicted(Instant now) noexcept;
  // With `pieces`, only the header of `message` is in its place.
  void on_received(Lane& lane, MutableBytes message, Scattered* pieces = nullptr) noexcept;
  void on_completion(Operation& operation, device::CompletionStatus outcome) noexcept;
  void on_acknowledged(Lane& lane, std::uint32_t messages) noexcept;
  [[gnu::cold]] void on_error(Lane& lane, device::CompletionStatus outcome) noexcept;
  void on_drained(Lane& lane) noexcept;
  // Calls back for the operations that have ended.
  void retire() noexcept;
  // Returns false if the active state is not needed any more.
  [[nodiscard]] bool on_timer(Instant now, Instant due);

 private:
  static constexpr std::uint8_t kTicksAwake = 10;

  // For how long after a datagram on the engine.
  [[nodiscard]] Duration more_expected() const noexcept;
  [[nodiscard]] bool inherit_path();
  void share_path(Instant now);
  [[nodiscard]] bool on_introduction(Instant now, Bytes introduction);
  [[gnu::cold]] void on_unexpected(Lane& lane, MutableBytes message) noexcept;
  void on_progress() noexcept;
  void consume(MutableBytes message, Scattered* pieces = nullptr) noexcept;
  void on_awaited(MutableBytes message) noexcept;
  void on_software_rma(MutableBytes message) noexcept;
  void consume_held() noexcept;
  [[nodiscard]] bool take_piece(const Datagram& datagram, MutableBytes bytes, Instant now);
  void on_ended() noexcept;

  void reconsider(Instant now);
  void note_nics_unreachable();
  void transmit(Instant now);
  void transmit_stream(Instant now, Path& path);
  // Adds it to the batch for `path`, which flush() sends.
  void add(Instant now, const Path& path, Datagram& datagram) noexcept;
  void flush(const Path& path) noexcept;
  void send(Instant now, const Path& path, Datagram datagram) noexcept {
    add(now, path, datagram);
    flush(path);
  }
  void ask_for_count(Instant now) noexcept;
  void set_timer(Instant now) noexcept;

  void wake(Instant now) noexcept;
  void on_tick(Instant now);
  // Returns whether anything has been delivered since the last tick.
  [[nodiscard]] bool look_for_stalls(Instant now, Duration elapsed);
  // For a tick at which something has stalled.
  [[nodiscard]] bool may_ping(Instant now) noexcept;
  void look_for_stream_path(Instant now);
  [[nodiscard]] bool ticking() const noexcept { return next_tick_ != kNever; }
  // Whether the peer's silence matters.
  [[nodiscard]] bool concerned() const noexcept {
    return send_queue_.has_work() || checking_ || (started_ && !idle_state_.ready);
  }

  Connection& connection_;
  Shared& shared_;
  IdleState& idle_state_;
  RemoteHost& remote_host_ = shared_.remote_host(*idle_state_.host);
  Paths paths_{shared_, idle_state_};
  Lanes lanes_{*this, shared_, idle_state_, paths_};
  StreamSender stream_{idle_state_.stream, shared_.counters};
  AckTracker acks_;
  DatagramCredits::Share room_;
  Reassembly reassembly_{shared_.holding};
  SendQueue send_queue_{shared_, idle_state_, stream_};
  FailureDetector failure_detector_;
  ProbeTicket suspect_{shared_.suspects};

  Path* stream_path_ = nullptr;
  Path* answer_path_ = nullptr;  // By which the peer's last datagram came.
  std::size_t until_burst_;      // Of traffic, towards a promotion.
  std::uint32_t delivered_at_tick_ = send_queue_.delivered();
  Instant timer_ = kNever;
  Instant next_tick_ = kNever;
  Instant stalled_since_ = kNever;
  // Of ask_for_count().
  Instant next_question_{};
  std::uint32_t count_asked_at_ = 0;
  std::uint8_t questions_ = 0;   // Since the count last moved.
  std::uint8_t idle_ticks_ = 1;  // Not 0 unless it is ticking.
  bool started_ = false;
  bool checking_ = false;
  bool heard_ = false;  // Since the last check().
  bool port_was_full_ = false;
  // Since the last tick.
  bool stream_was_busy_ = false;
  bool was_concerned_ = false;
  bool datagram_came_ = false;
  bool answered_ = false;
  bool stalled_ = false;
  bool resting_ = false;  // It is long silent, and waits for its turn.
  Fault fault_ = Fault::kNone;
  device::CompletionStatus cause_ = device::CompletionStatus::kOk;
  std::string failure_;
};

}  // namespace roceway::endpoint
