// A rank's messaging: MPI's point-to-point semantics over UCT, with no knowledge of any MPI
// library.
#pragma once

#include <memory>
#include <optional>

#include "base/timer_table.h"
#include "endpoint/environment.h"
#include "progress/keeper.h"
#include "protocol/housekeeping.h"
#include "protocol/inbox.h"
#include "protocol/monitor/monitor_port.h"
#include "protocol/monitor/wait_meter.h"
#include "protocol/receiver.h"
#include "protocol/sender.h"
#include "protocol/series.h"

namespace roceway::protocol {

struct WorkerOptions {
  Name name{};
  std::size_t job_size = 1;
  Peers::FatalHandler on_fatal;
  bool shared_memory = true;  // A simulation has none.
  // Where the worker records its waits and its traffic. Each may be null.
  statistics::WaitTable* waits = nullptr;
  statistics::WaitTimes* times = nullptr;
  TrafficLog* traffic = nullptr;
  bool yields = false;  // An idle poll gives the core away, and so may take milliseconds.
  bool threads = true;  // Several threads may call the worker at once.
};

// What a probe has found.
struct Found {
  Envelope envelope;
  std::size_t size = 0;
  MessageId id = MessageId::kNone;  // For receive_claimed(), if the message was claimed.
};

// Owns the parts of the protocol, takes their lock, and polls them. Any thread may call it. It
// calls back only for a fatal failure. A finished request is handed back by the call that posted
// it, or else by progress(), so that its completion runs outside the lock.
class Worker final : private Keeper::Client {
 public:
  // Throws Error.
  Worker(const endpoint::Environment& environment, WorkerOptions options);
  ~Worker() override;

  // From now on, the keeper does what is due while the program computes. Throws Error.
  void start_keeper() {
    keeper_.start(settings_.keeper_delay,
                  host_.nics().empty() ? Keeper::Alarm::kDeferred : Keeper::Alarm::kPeriodic);
  }
  // Lives for as long as the program is in a call that may wait. Such scopes should not nest, as
  // the end of the inner one ends both.
  struct InCall {
    Keeper::InCall for_keeper;
    WaitMeter::Scope for_meter;
  };
  [[nodiscard]] InCall in_call() noexcept {
    return {Keeper::InCall{keeper_}, WaitMeter::Scope{wait_meter_}};
  }
  // The scope of a call that does not wait, or of one poll of a wait that is measured as a whole.
  [[nodiscard]] Keeper::InCall in_brief_call() noexcept { return Keeper::InCall{keeper_}; }

  // The worker address, which other ranks pass to add_peer().
  [[nodiscard]] Bytes address() const noexcept { return peers_.encoded_address(); }
  // Sends nothing. `same_host` is whether the launcher puts the peer on this host. Throws Error.
  [[nodiscard]] Peer& add_peer(Bytes address, bool same_host);

  // post() and receive_claimed() return whether the request has finished already.
  [[nodiscard]] bool post(Send& send) noexcept;
  [[nodiscard]] bool post(Receive& receive) noexcept;
  [[nodiscard]] bool post(Series& series) noexcept;
  [[nodiscard]] bool receive_claimed(Receive& receive, MessageId id) noexcept;
  // Returns whether the receive was taken back unmatched.
  [[nodiscard]] bool cancel(Receive& receive) noexcept;
  // Asks the receiver of `send`, finished or not, to drop it unless it has matched. Either way both
  // requests then finish with no call on the receiver's part. Returns whether `cancellation` has
  // finished already.
  [[nodiscard]] bool cancel(const Send& send, Send& cancellation) noexcept;
  // `peer` is the pattern's source, or null for kAny. A claimed message matches nothing else.
  [[nodiscard]] std::optional<Found> probe(const Envelope& pattern, Peer* peer,
                                           bool claim) noexcept;
  void drop_context(std::uint32_t context) noexcept;

  // Does what is due, and moves the requests that have finished to `finished`. Returns the number
  // of events.
  unsigned progress(List<Request>& finished) noexcept;
  // Takes the place of progress() in MPI_Test and MPI_Iprobe. The longer nothing has come or gone,
  // the more of these calls skip the network's system call, for at most a few microseconds.
  unsigned test_progress(List<Request>& finished) noexcept;
  // Polls for some microseconds, and mostly just the transport by which the source of `receive`
  // sends. Returns whether `receive` has finished. Other finished requests are left for progress().
  [[nodiscard]] bool await(Receive& receive) noexcept;
  // Counts a call that polls and then returns, whether or not anything has come.
  void count_test() noexcept { state_reader_.on_test(); }

  // The program will post nothing more. progress() is to be called until drained(). Ranks of one
  // job must then wait for each other before they end, as the keeper may still serve their
  // receives.
  void start_closing() noexcept;
  [[nodiscard]] bool drained() noexcept;
  // Whether the peer has ended, which is no failure once the worker is closing.
  [[nodiscard]] bool has_lost(const Peer& peer) noexcept;

  [[nodiscard]] rma::Service& one_sided() noexcept { return *one_sided_; }
  [[nodiscard]] WaitMeter& wait_meter() noexcept { return wait_meter_; }
  [[nodiscard]] MonitorPort& monitor() noexcept { return monitor_; }

  // For tests: a simulation takes the keeper's turns itself, and looks at the network's keys.
  [[nodiscard]] Keeper::Client& keeper_client() noexcept { return *this; }
  [[nodiscard]] const Iface& network() const noexcept { return ifaces_.network(); }

 private:
  enum class Timer : std::uint8_t {
    kSweep,     // Housekeeping: nothing else notices a peer that dies while it is only waited for.
    kTestPoll,  // Until this is due, MPI_Test skips the network, whose poll is a system call.
    kCount,
  };

  bool background_progress() noexcept override;
  void add_wakeups(Wakeups& wakeups) noexcept override;

  [[nodiscard]] IfaceHandlers make_handlers() noexcept;
  unsigned poll() noexcept;
  // The second half of a poll, which acts on what the interfaces have brought.
  unsigned follow_up() noexcept;
  [[nodiscard]] bool moves_bulk() const noexcept {
    return open_sends_.any_registered() || read_scheduler_.reading();
  }
  void begin(Request& request) noexcept;
  void start(Send& send) noexcept;
  [[gnu::noinline]] void start_and_log(Send& send) noexcept;
  void hand_over_if_large(const Request& request) noexcept;
  void meter_last_arrival() noexcept;
  // Reads the clock in a call of the program's, and tells all who need the time.
  void check_clock() noexcept;
  void run_timers(Instant now) noexcept;

  const Settings& settings_;
  fabric::Host& host_;
  TrafficLog* const traffic_;  // Null unless a report is wanted.
  Keeper keeper_{*this};
  CreditPool credits_;
  Ifaces ifaces_;
  Peers peers_;
  WaitMeter wait_meter_;
  BlockPool blocks_;
  Mailboxes mailboxes_;
  Completions completions_;
  MonitorMessages monitor_messages_;
  Registrar registrar_{ifaces_.network(), host_};
  OpenSends open_sends_;
  Outbox outbox_;
  Sender sender_;
  CreditManager credit_manager_{credits_, peers_, outbox_};
  ReadScheduler read_scheduler_;
  Receiver receiver_;
  SeriesRunner series_;
  std::unique_ptr<rma::Service> one_sided_;
  Inbox inbox_;
  StateReader state_reader_;
  MonitorPort monitor_{keeper_, peers_, outbox_, monitor_messages_, state_reader_};
  Housekeeping housekeeping_;
  TimerTable<Timer> timers_;
  unsigned polls_ = 0;  // The count wraps.
  unsigned posts_since_poll_ = 0;
  Instant last_activity_{};  // When a test last saw that something had come or gone.
};

}  // namespace roceway::protocol
