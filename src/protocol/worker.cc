#include "protocol/worker.h"

#include <algorithm>
#include <mutex>

#include "protocol/rma/service.h"

namespace roceway::protocol {
namespace {

// A program that only ever posts must still hear of acknowledgements and credit.
constexpr unsigned kPostsPerPoll = 128;
constexpr unsigned kPostsPerPollWhenStarved = 32;
constexpr unsigned kPollsPerClockReading = 32;
// Beside a transfer of this size, setting the keeper's alarm costs nothing to speak of.
constexpr std::size_t kSmallestHandedOver = std::size_t{1} << 20;
// await() spins for some microseconds with either count.
constexpr unsigned kNetworkSpins = 32;
constexpr unsigned kLocalSpins = 512;
// Of the spins for a peer with a mailbox, one in this many polls UCX's queue and not the mailbox.
constexpr unsigned kSpinsPerQueuePoll = 8;
// A program that waits by testing hears of a message late, by at most a sixteenth of its wait and
// at most this long.
constexpr unsigned kTestDelayDivisor = 16;
constexpr Duration kLongestTestDelay = 5us;
// No descriptor tells the keeper of room in a peer's shared memory, so it tries again this often.
constexpr Duration kSharedMemoryRetryInterval = 200us;

WorkerAddress make_address(Name name, const std::string& host, std::size_t first_credit) {
  WorkerAddress address;
  address.name = name;
  address.host = host;
  address.first_credit = first_credit;
  return address;
}

}  // namespace

Worker::Worker(const endpoint::Environment& environment, WorkerOptions options)
    : settings_{environment.settings},
      host_{environment.host},
      traffic_{options.traffic},
      credits_{settings_.eager_memory, options.job_size},
      ifaces_{environment, options.shared_memory, make_handlers()},
      peers_(ifaces_, environment.counters,
             make_address(options.name, host_.name(), credits_.first_credit()),
             std::move(options.on_fatal)),
      wait_meter_(keeper_, host_, options.times, traffic_, options.yields, options.threads),
      open_sends_(peers_, registrar_, blocks_, completions_, environment.counters),
      outbox_(peers_, open_sends_, completions_, mailboxes_, monitor_messages_,
              ifaces_.spare_descriptor(), environment.counters),
      sender_(peers_, open_sends_, outbox_, settings_, host_, environment.counters),
      read_scheduler_(ifaces_.network(), registrar_, host_, settings_.read_budget,
                      environment.counters),
      receiver_(peers_, outbox_, completions_, credits_, credit_manager_, read_scheduler_, blocks_,
                environment.counters),
      series_(peers_, outbox_, sender_, receiver_, completions_, wait_meter_, traffic_,
              environment.counters),
      one_sided_(std::make_unique<rma::Service>(environment, keeper_, ifaces_, peers_, outbox_,
                                                wait_meter_, traffic_)),
      inbox_(peers_, mailboxes_, outbox_, sender_, receiver_, credit_manager_, *one_sided_,
             monitor_messages_, host_.random()),
      state_reader_(keeper_, host_, environment.counters, peers_, sender_, open_sends_, receiver_,
                    *one_sided_, options.waits),
      housekeeping_(ifaces_, peers_, mailboxes_, outbox_, credit_manager_, receiver_, *one_sided_,
                    state_reader_, options.job_size) {
  // Both timers start out due.
  timers_.set(Timer::kSweep, Instant{});
  timers_.set(Timer::kTestPoll, Instant{});
  uct::set_scattered_handler(ifaces_.network().interface(), record::kMessageId,
                             [](void* self, Bytes message, Scattered& pieces) noexcept {
                               static_cast<Worker*>(self)->inbox_.on_scattered(message, pieces);
                             });
}

Worker::~Worker() {
  keeper_.stop();
  outbox_.abandon_sends();
}

IfaceHandlers Worker::make_handlers() noexcept {
  return {
      .on_message =
          [](void* self, void* data, std::size_t size, unsigned /*flags*/) noexcept {
            static_cast<Worker*>(self)->inbox_.on_message({static_cast<std::byte*>(data), size});
            return UCS_OK;
          },
      .on_error =
          [](void* self, uct_ep_h endpoint, ucs_status_t /*status*/) noexcept {
            static_cast<Worker*>(self)->peers_.on_error(endpoint);
            return UCS_OK;
          },
      .argument = this};
}

Peer& Worker::add_peer(Bytes address, bool same_host) {
  WorkerAddress decoded = WorkerAddress::decode(address);
  const std::lock_guard locked{keeper_};
  return peers_.add(std::move(decoded), same_host);
}

void Worker::begin(Request& request) noexcept {
  request.finished = false;
  request.moved = request.to_move = 0;
  if (++posts_since_poll_ >= kPostsPerPoll) [[unlikely]] {
    keeper_.count_poll();
    poll();
    check_clock();
  }
}

inline void Worker::hand_over_if_large(const Request& request) noexcept {
  if (request.payload.size >= kSmallestHandedOver && !request.blocking && !request.finished) {
    keeper_.hand_over();
  }
}

[[gnu::always_inline]] inline void Worker::start(Send& send) noexcept {
  if (!peers_.connect(*send.peer)) [[unlikely]] {
    return;
  }
  if (sender_.must_pend(send)) [[unlikely]] {
    if (posts_since_poll_ >= kPostsPerPollWhenStarved) poll();
    sender_.pend(send);
    keeper_.arm_short();
  } else {
    sender_.post(send);
  }
  if (outbox_.has_queued() || (!send.blocking && !send.finished)) keeper_.arm_short();
  hand_over_if_large(send);
}

void Worker::start_and_log(Send& send) noexcept {
  traffic_->on_send(send, [&] { start(send); });
}

bool Worker::post(Send& send) noexcept {
  const std::lock_guard locked{keeper_};
  begin(send);
  if (traffic_ != nullptr) [[unlikely]] {
    start_and_log(send);
  } else {
    start(send);
  }
  return send.take_if_finished();
}

bool Worker::post(Receive& receive) noexcept {
  const std::lock_guard locked{keeper_};
  begin(receive);
  if (traffic_ != nullptr) [[unlikely]] {
    traffic_->on_receive(receive);
  }
  const MessageId id = receiver_.match_or_post(receive);
  if (id != MessageId::kNone) {
    receiver_.receive(receive, id);
    if (receive.blocking) outbox_.flush_messages();
  }
  if (!receive.blocking && !receive.finished &&
      receive.payload.size > sender_.least_eager_limit()) {
    keeper_.arm_short();
    hand_over_if_large(receive);
  }
  return receive.take_if_finished();
}

bool Worker::post(Series& series) noexcept {
  const std::lock_guard locked{keeper_};
  begin(series);
  series_.start(series);
  if (outbox_.has_queued() || (!series.blocking && !series.finished)) keeper_.arm_short();
  hand_over_if_large(series);
  return series.take_if_finished();
}

bool Worker::receive_claimed(Receive& receive, MessageId id) noexcept {
  const std::lock_guard locked{keeper_};
  begin(receive);
  keeper_.arm_short();
  receiver_.unexpected().end_reservation(id);
  receiver_.receive(receive, id);
  if (traffic_ != nullptr) traffic_->on_receive(receive);
  return receive.take_if_finished();
}

bool Worker::cancel(Receive& receive) noexcept {
  const std::lock_guard locked{keeper_};
  return receiver_.cancel(receive);
}

bool Worker::cancel(const Send& send, Send& cancellation) noexcept {
  const std::lock_guard locked{keeper_};
  begin(cancellation);
  cancellation.envelope = send.envelope;
  cancellation.peer = send.peer;
  cancellation.cancelled = false;
  if (send.peer->liveness.said_goodbye() || send.peer->failed()) return true;
  sender_.cancel(send, cancellation);
  keeper_.arm_short();
  return false;
}

std::optional<Found> Worker::probe(const Envelope& pattern, Peer* peer, bool claim) noexcept {
  const std::lock_guard locked{keeper_};
  UnexpectedMessages& unexpected = receiver_.unexpected();
  const MessageId id = unexpected.find(pattern);
  if (id == MessageId::kNone) {
    if (peer != nullptr) {
      peers_.watch(*peer);
    } else {
      housekeeping_.on_failed_any_source_probe();
    }
    state_reader_.on_failed_probe(pattern, peer);
    return std::nullopt;
  }
  wait_meter_.on_arrival(unexpected[id].peer);
  if (claim) {
    unexpected.claim(id);
    unexpected.reserve(id);
  }
  return Found{unexpected[id].envelope, unexpected[id].size, claim ? id : MessageId::kNone};
}

void Worker::drop_context(std::uint32_t context) noexcept {
  const std::lock_guard locked{keeper_};
  receiver_.drop_context(context);
}

unsigned Worker::progress(List<Request>& finished) noexcept {
  keeper_.lock_to_poll();
  const std::lock_guard locked{keeper_, std::adopt_lock};
  const unsigned events = poll();
  if (events == 0) wait_meter_.on_idle_poll();
  // A poll that moves bulk data takes long, so the clock is read after each such poll.
  if (polls_ % kPollsPerClockReading == 0 || moves_bulk()) check_clock();
  if (wait_meter_.is_timing()) meter_last_arrival();
  completions_.take_requests(finished);
  return events;
}

unsigned Worker::test_progress(List<Request>& finished) noexcept {
  keeper_.lock_to_poll();
  const std::lock_guard locked{keeper_, std::adopt_lock};
  const Instant now = host_.now();
  const bool posted = posts_since_poll_ != 0;
  wait_meter_.on_test(now, posted);
  unsigned events = 0;
  if (posted || timers_.is_due(Timer::kTestPoll, now)) {
    events = poll();
    if (posted || events != 0 || moves_bulk() || !outbox_.empty()) last_activity_ = now;
    const Duration quiet = now - last_activity_;
    timers_.set(Timer::kTestPoll,
                now + std::min<Duration>(quiet / kTestDelayDivisor, kLongestTestDelay));
    keeper_.defer(now);
    run_timers(now);
  } else if (events = inbox_.collect_slots() + ifaces_.progress_messages(true); events != 0) {
    events += follow_up();
  }
  meter_last_arrival();
  completions_.take_requests(finished);
  return events;
}

bool Worker::await(Receive& receive) noexcept {
  keeper_.lock_to_poll();
  const std::lock_guard locked{keeper_, std::adopt_lock};
  unsigned events = poll();
  if (polls_ % kPollsPerClockReading == 0) check_clock();
  const auto take = [&] {
    if (wait_meter_.is_timing()) wait_meter_.on_arrival(receive.peer);
    return receive.take_if_finished();
  };
  if (receive.finished) return take();
  if (events == 0) wait_meter_.on_idle_poll();
  if (events == 0 && receive.is_posted() && receive.peer != nullptr && outbox_.empty()) {
    Peer& peer = *receive.peer;
    const bool local = peer.endpoints().local;
    for (unsigned spins = local ? kLocalSpins : kNetworkSpins; spins != 0 && events == 0; --spins) {
      events = peer.mailbox_in.is_assigned() && spins % kSpinsPerQueuePoll != 0
                   ? inbox_.collect_slots(peer)
                   : ifaces_.progress_messages(local);
    }
    if (events != 0) {
      follow_up();
      return take();
    }
  }
  check_clock();
  return false;
}

unsigned Worker::poll() noexcept {
  posts_since_poll_ = 0;
  ++polls_;
  sender_.on_poll();
  credit_manager_.on_poll();
  unsigned events = outbox_.flush_all();
  events += inbox_.collect_slots();
  const unsigned of_ifaces = ifaces_.progress();
  events += of_ifaces + outbox_.retry(of_ifaces != 0);
  return events + follow_up();
}

inline unsigned Worker::follow_up() noexcept {
  unsigned events = receiver_.progress();
  events += one_sided_->progress();
  if (completions_.has_parts()) events += series_.progress();
  return events + outbox_.flush_all();
}

inline void Worker::meter_last_arrival() noexcept {
  if (const Request* const last = completions_.last_request()) wait_meter_.on_arrival(last->peer);
}

void Worker::check_clock() noexcept {
  const Instant now = host_.now();
  wait_meter_.on_clock(now, receiver_.is_transferring());
  keeper_.defer(now);
  run_timers(now);
}

void Worker::run_timers(Instant now) noexcept {
  if (ifaces_.socket().poll_is_due(now)) [[unlikely]] {
    if (housekeeping_.poll_local_socket(now)) follow_up();
  }
  if (one_sided_->has_windows() || series_.any_in_background() || moves_bulk() ||
      !outbox_.empty()) {
    keeper_.arm_short();
  }
  if (!timers_.is_due(Timer::kSweep, now)) return;
  timers_.set(Timer::kSweep, now + housekeeping_.sweep_interval());
  housekeeping_.sweep(now);
}

bool Worker::background_progress() noexcept {
  const unsigned events = poll();
  run_timers(host_.now());
  return events != 0;
}

void Worker::add_wakeups(Wakeups& wakeups) noexcept {
  ifaces_.add_wakeups(wakeups);
  if (read_scheduler_.needs_polling() || one_sided_->needs_polling()) wakeups.at_once();
  if (outbox_.needs_polling() || credit_manager_.needs_polling() || completions_.has_parts()) {
    wakeups.at_once();
  } else if (outbox_.waits_for_local()) {
    wakeups.at(host_.now() + kSharedMemoryRetryInterval);
  }
  if (housekeeping_.needs_sweeps()) wakeups.at(timers_.deadline(Timer::kSweep));
}

void Worker::start_closing() noexcept {
  const std::lock_guard locked{keeper_};
  peers_.start_closing();
  state_reader_.look_for_moves(host_.now());
  poll();
  // Ranks of other jobs go on without this one, and must not take its end for a failure.
  peers_.for_each([this](Peer& peer) {
    if (!peers_.in_own_job(peer) && peer.endpoints().messages && !peer.liveness.said_goodbye()) {
      outbox_.add_control(peer, {.kind = record::Kind::kGoodbye});
    }
  });
  outbox_.flush_all();
}

bool Worker::drained() noexcept {
  const std::lock_guard locked{keeper_};
  const bool rma_is_idle = one_sided_->idle();
  return peers_.drained() && rma_is_idle;
}

bool Worker::has_lost(const Peer& peer) noexcept {
  const std::lock_guard locked{keeper_};
  return peer.failed();
}

}  // namespace roceway::protocol
