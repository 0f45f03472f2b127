// A rank's messaging: MPI's point-to-point semantics over UCT, with no knowledge of any MPI
// library.
#pragma once

#include <memory>
#include <optional>

#include "progress/keeper.h"
#include "protocol/inbox.h"
#include "protocol/monitor/state_reader.h"
#include "protocol/receiver.h"
#include "protocol/sender.h"
#include "protocol/series.h"

namespace roceway::protocol {

struct WorkerOptions {
  Name name{};
  std::size_t job_size = 1;
  Peers::FatalHandler on_fatal;
  bool shared_memory = true;  // A simulation has none.
  statistics::WaitTable* waits = nullptr;
  statistics::WaitTimes* times = nullptr;
  TrafficLog* traffic = nullptr;
  bool yields = false;  // An idle poll gives the core away, and so may take milliseconds.
  bool threads = true;  // Several may call it at once.
};

// What a probe has found.
struct Found {
  Envelope envelope;
  std::size_t size = 0;
  MessageId id = MessageId::kNone;  // For receive_claimed(), if it was claimed.
};

// Any thread may call it. It never calls back but for a fatal failure: a finished request is handed
// back by the call that posted it, or else by progress(), so that its completion runs outside the
// lock.
class Worker final : private Keeper::Client {
 public:
  // Throws Error.
  Worker(const endpoint::Environment& environment, WorkerOptions options);
  ~Worker() override;

  // From now on, what is due gets done while the program computes. Throws Error.
  void start_keeper() {
    keeper_.start(ledger_.settings.keeper_delay, ledger_.host.nics().empty()
                                                     ? Keeper::Alarm::kDeferred
                                                     : Keeper::Alarm::kPeriodic);
  }
  // For as long as the program is in a call that may wait. Such scopes should not nest, as the end
  // of the inner one ends both.
  struct InCall {
    Keeper::InCall for_keeper;
    WaitMeter::Scope for_meter;
  };
  [[nodiscard]] InCall in_call() noexcept {
    return {Keeper::InCall{keeper_}, WaitMeter::Scope{wait_meter_}};
  }
  // The same for a call that does not wait, or for one poll of a wait that is measured as a whole.
  [[nodiscard]] Keeper::InCall in_brief_call() noexcept { return Keeper::InCall{keeper_}; }
  [[nodiscard]] WaitMeter& wait_meter() noexcept { return wait_meter_; }

  // What other ranks need for add_peer().
  [[nodiscard]] Bytes card() const noexcept { return peers_.encoded_address(); }
  // Sends nothing. `same_host` is the launcher's word for it. Throws Error.
  [[nodiscard]] Peer& add_peer(Bytes address, bool same_host);

  // These four return whether the request has finished already.
  [[nodiscard]] bool post(Send& send) noexcept;
  [[nodiscard]] bool post(Receive& receive) noexcept;
  [[nodiscard]] bool post(Series& series) noexcept;
  [[nodiscard]] bool receive_claimed(Receive& receive, MessageId id) noexcept;
  // Returns whether the receive was taken back unmatched.
  [[nodiscard]] bool cancel(Receive& receive) noexcept;
  // Asks the receiver of `send`, finished or not, to drop it unless it has matched. Either way both
  // requests then finish with no call on the receiver's part. Returns whether `cancellation` has.
  [[nodiscard]] bool cancel(const Send& send, Send& cancellation) noexcept;
  // `peer` is the source, unless that is kAny. A message that is claimed matches nothing else.
  [[nodiscard]] std::optional<Found> probe(const Envelope& pattern, Peer* peer,
                                           bool claim) noexcept;
  void drop_context(std::uint32_t context) noexcept;

  [[nodiscard]] rma::Service& one_sided() noexcept { return *one_sided_; }

  // Does what is due, and moves the requests that have finished to `finished`. Returns how much
  // there was to do.
  unsigned progress(List<Request>& finished) noexcept;
  // The same for a program that only looks in between its own work. The longer nothing has come or
  // gone, the more of its looks spare the network's system call, at most for a few microseconds.
  unsigned glance(List<Request>& finished) noexcept;
  // Polls for some microseconds, and mostly just the way by which the source of `receive` sends.
  // Returns whether it has finished. Other requests that do are left for progress().
  [[nodiscard]] bool await(Receive& receive) noexcept;

  // The program will post nothing more. progress() is to be called until drained(). Ranks of one
  // job must then wait for each other before they end, as the keeper may still serve their
  // receives.
  void start_closing() noexcept;
  [[nodiscard]] bool drained() noexcept;
  // Whether the peer has ended, which is no failure once the worker is closing.
  [[nodiscard]] bool has_lost(const Peer& peer) noexcept;

  // For a call that polls, and returns whether or not anything has come.
  void count_test() noexcept { state_reader_.on_test(); }
  // For a Respondent. They are those of MonitorMessages and of StateReader, under the lock.
  void listen_for_monitor_messages(std::function<void()> bell) noexcept;
  void send_monitor_messages(std::vector<std::pair<Peer*, MonitorMessage>> notes);
  [[nodiscard]] std::vector<MonitorMessage> take_monitor_messages() noexcept;
  [[nodiscard]] diagnosis::Pulse pulse() noexcept;
  [[nodiscard]] diagnosis::RankState state_since(const diagnosis::Pulse& before, Program program);

  // For a simulation, which takes the keeper's turns itself.
  [[nodiscard]] Keeper::Client& keeper_client() noexcept { return *this; }

 private:
  bool background_progress() noexcept override;
  void add_wakeups(Wakeups& wakeups) noexcept override;

  [[nodiscard]] IfaceHandlers make_handlers() noexcept;
  unsigned poll() noexcept;
  // The part of that which comes after the interfaces.
  unsigned follow_up() noexcept;
  [[nodiscard]] bool moves_bulk() noexcept {
    return open_sends_.any_readable() || receiver_.read_scheduler().reading();
  }
  void begin(Request& request) noexcept;
  void start(Send& send) noexcept;
  [[gnu::noinline]] void start_and_log(Send& send) noexcept;
  void hand_over_if_large(const Request& request) noexcept;
  void note_arrival() noexcept;
  void check_clock() noexcept;
  void sweep_if_due(Instant now) noexcept;
  [[gnu::cold]] void poll_local_socket(Instant now) noexcept;

  Keeper keeper_{*this};
  CreditPool credits_;
  Ifaces ifaces_;
  Peers peers_;
  WaitMeter wait_meter_;
  Ledger ledger_;
  OpenSends open_sends_{ledger_};
  Outbox outbox_{ledger_, open_sends_};
  Sender sender_{ledger_, open_sends_, outbox_};
  CreditManager credit_manager_{credits_, peers_, outbox_};
  Receiver receiver_{ledger_, outbox_, credits_, credit_manager_};
  SeriesRunner series_{ledger_, outbox_, sender_, receiver_};
  std::unique_ptr<rma::Service> one_sided_;
  Inbox inbox_{ledger_, outbox_, sender_, receiver_, credit_manager_, *one_sided_};
  unsigned posts_since_poll_ = 0;
  Duration sweep_interval_;
  Instant next_sweep_{};
  bool probed_any_source_ = false;
  Instant last_news_{};  // As glance() has seen it.
  Instant next_test_poll_{};
  StateReader state_reader_;
};

}  // namespace roceway::protocol
