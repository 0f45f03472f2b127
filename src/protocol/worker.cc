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
// Each is some microseconds' worth.
constexpr unsigned kNetworkSpins = 32;
constexpr unsigned kLocalSpins = 512;
constexpr unsigned kSpinsPerQueuePoll = 8;  // The others are for the mailbox.
// A program that waits by testing hears of a message later by at most this part of its wait.
constexpr unsigned kTestDelayDivisor = 16;
constexpr Duration kLongestTestDelay = 5us;

// Soon enough to name a dead peer before the launcher ends the job. In a large job less often,
// since all ranks may be checking on one.
Duration sweep_interval(std::size_t job_size) noexcept {
  return std::clamp<Duration>(job_size * 2ms, 200ms, 2s);
}

WorkerAddress make_address(Name name, const std::string& host, std::size_t first_credit) {
  WorkerAddress address;
  address.name = name;
  address.host = host;
  address.first_credit = first_credit;
  return address;
}

}  // namespace

Worker::Worker(const endpoint::Environment& environment, WorkerOptions options)
    : credits_{environment.settings.eager_memory, options.job_size},
      ifaces_{environment, options.shared_memory, make_handlers()},
      peers_{ifaces_, environment.counters,
             make_address(options.name, environment.host.name(), credits_.first_credit()),
             std::move(options.on_fatal)},
      wait_meter_{keeper_,         environment.host, options.times,
                  options.traffic, options.yields,   options.threads},
      ledger_{environment, ifaces_, peers_, wait_meter_, options.traffic},
      one_sided_{std::make_unique<rma::Service>(keeper_, ledger_, outbox_)},
      sweep_interval_{sweep_interval(options.job_size)},
      state_reader_{keeper_, ledger_, receiver_, open_sends_, *one_sided_, options.waits} {
  uct::set_scattered_handler(ifaces_.network().interface(), record::kMessageId,
                             [](void* self, Bytes message, Scattered& pieces) noexcept {
                               static_cast<Worker*>(self)->inbox_.on_scattered(message, pieces);
                             });
}

Worker::~Worker() {
  keeper_.stop();
  // Copies that never went out are on the peers' lists, and their pool dies before the peers.
  peers_.for_each([](Peer& peer) {
    peer.headers.append(peer.pipelined);
    peer.headers.append(peer.leaving);
    while (!peer.headers.empty()) peer.headers.pop_front();
  });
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
  ledger_.traffic->on_send(send, [&] { start(send); });
}

bool Worker::post(Send& send) noexcept {
  const std::lock_guard locked{keeper_};
  begin(send);
  if (ledger_.traffic != nullptr) [[unlikely]] {
    start_and_log(send);
  } else {
    start(send);
  }
  return send.take_if_finished();
}

bool Worker::post(Receive& receive) noexcept {
  const std::lock_guard locked{keeper_};
  begin(receive);
  if (ledger_.traffic != nullptr) [[unlikely]] {
    ledger_.traffic->on_receive(receive);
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
  if (ledger_.traffic != nullptr) ledger_.traffic->on_receive(receive);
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
  if (send.peer->said_goodbye || send.peer->failed()) return true;
  sender_.cancel(send, cancellation);
  keeper_.arm_short();
  return false;
}

std::optional<Found> Worker::probe(const Envelope& pattern, Peer* peer, bool claim) noexcept {
  const std::lock_guard locked{keeper_};
  UnexpectedMessages& unexpected = receiver_.unexpected();
  const MessageId id = unexpected.find(pattern);
  if (id == MessageId::kNone) {
    if (peer != nullptr) peers_.watch(*peer);
    probed_any_source_ |= peer == nullptr;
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
  // A poll that moves bulk data takes long.
  if (ledger_.polls % kPollsPerClockReading == 0 || moves_bulk()) check_clock();
  if (wait_meter_.is_timing()) note_arrival();
  finished.append(ledger_.finished);
  return events;
}

unsigned Worker::glance(List<Request>& finished) noexcept {
  keeper_.lock_to_poll();
  const std::lock_guard locked{keeper_, std::adopt_lock};
  const Instant now = ledger_.host.now();
  const bool posted = posts_since_poll_ != 0;
  wait_meter_.on_test(now, posted);
  unsigned events = 0;
  if (posted || now >= next_test_poll_) {
    events = poll();
    if (posted || events != 0 || moves_bulk() || !outbox_.empty()) last_news_ = now;
    next_test_poll_ =
        now + std::min<Duration>((now - last_news_) / kTestDelayDivisor, kLongestTestDelay);
    keeper_.defer(now);
    sweep_if_due(now);
  } else if (events = inbox_.collect_slots() + ifaces_.progress_messages(true); events != 0) {
    events += follow_up();
  }
  note_arrival();
  finished.append(ledger_.finished);
  return events;
}

bool Worker::await(Receive& receive) noexcept {
  keeper_.lock_to_poll();
  const std::lock_guard locked{keeper_, std::adopt_lock};
  unsigned events = poll();
  if (ledger_.polls % kPollsPerClockReading == 0) check_clock();
  const auto take = [&] {
    if (wait_meter_.is_timing()) wait_meter_.on_arrival(receive.peer);
    return receive.take_if_finished();
  };
  if (receive.finished) return take();
  if (events == 0) wait_meter_.on_idle_poll();
  if (events == 0 && receive.posted && receive.peer != nullptr && outbox_.empty()) {
    Peer& peer = *receive.peer;
    const bool local = peer.endpoints.local;
    for (unsigned spins = local ? kLocalSpins : kNetworkSpins; spins != 0 && events == 0; --spins) {
      events = peer.mailbox_in != 0 && spins % kSpinsPerQueuePoll != 0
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
  ++ledger_.polls;
  credit_manager_.on_poll();
  unsigned events = outbox_.flush_all();
  events += inbox_.collect_slots();
  const unsigned of_ifaces = ifaces_.progress();
  events += of_ifaces + outbox_.retry(of_ifaces != 0);
  return events + follow_up();
}

inline unsigned Worker::follow_up() noexcept {
  unsigned events = receiver_.progress();
  events += one_sided_->rdma.progress();
  if (!ledger_.finished_parts.empty()) events += series_.progress();
  return events + outbox_.flush_all();
}

inline void Worker::note_arrival() noexcept {
  if (const Request* const last = ledger_.finished.back()) wait_meter_.on_arrival(last->peer);
}

// For the program's calls.
void Worker::check_clock() noexcept {
  const Instant now = ledger_.host.now();
  wait_meter_.on_clock(now, receiver_.read_scheduler().reading() || receiver_.pipeline().any());
  keeper_.defer(now);
  sweep_if_due(now);
}

void Worker::poll_local_socket(Instant now) noexcept {
  const auto on_datagram = [this](const LocalSocket::Datagram& datagram, const Descriptor& file) {
    if (datagram.kind == LocalSocket::Kind::kRing) return ifaces_.rings().on_ring(file);
    if (datagram.kind != LocalSocket::Kind::kWake) one_sided_->on_datagram(datagram, file);
    return true;
  };
  if (!ifaces_.socket().poll(now, on_datagram)) {
    peers_.fatal(
        "it cannot map the shared memory of another rank; likely it is out of file descriptors or "
        "memory, so see ulimit -n, ulimit -v and vm.max_map_count");
  }
  // At once, or a sweep could find a new ring's sender gone before its goodbye is read.
  if (ifaces_.rings().progress() != 0) follow_up();
}

void Worker::sweep_if_due(Instant now) noexcept {
  if (ifaces_.socket().poll_is_due(now)) [[unlikely]] {
    poll_local_socket(now);
  }
  if (one_sided_->has_windows() || series_.any_in_background() || moves_bulk() || !outbox_.empty())
    keeper_.arm_short();
  if (now < next_sweep_) return;
  next_sweep_ = now + sweep_interval_;
  one_sided_->sweep();
  peers_.sweep(now, std::exchange(probed_any_source_, false) || receiver_.awaits_any_source());
  state_reader_.sweep(now);
  while (Peer* const peer = peers_.poll_departed()) ledger_.mailboxes.release(*peer);
  ifaces_.rings().drop_finished();
  credit_manager_.sweep();
  receiver_.pipeline().sweep();
  receiver_.read_scheduler().sweep();
  receiver_.read_scheduler().run();
  outbox_.flush_all();
}

bool Worker::background_progress() noexcept {
  const unsigned events = poll();
  sweep_if_due(ledger_.host.now());
  return events != 0;
}

void Worker::add_wakeups(Wakeups& wakeups) noexcept {
  ifaces_.add_wakeups(wakeups);
  if (receiver_.read_scheduler().needs_polling() || one_sided_->rdma.needs_polling())
    wakeups.at_once();
  if (outbox_.needs_polling() || credit_manager_.needs_polling() ||
      !ledger_.finished_parts.empty()) {
    wakeups.at_once();
  } else if (outbox_.waits_for_local())
    wakeups.at(ledger_.host.now() + 200us);
  if (peers_.any_awaited() || peers_.any_leaving() || receiver_.awaits_any_source() ||
      state_reader_.needs_sweeps()) {
    wakeups.at(next_sweep_);
  }
}

void Worker::start_closing() noexcept {
  const std::lock_guard locked{keeper_};
  peers_.start_closing();
  state_reader_.look_for_moves(ledger_.host.now());
  poll();
  // Ranks of other jobs go on without us, and must not take our end for a failure.
  peers_.for_each([this](Peer& peer) {
    if (!peers_.in_own_job(peer) && peer.endpoints.messages && !peer.said_goodbye) {
      outbox_.add_control(peer, {.kind = record::Kind::kGoodbye});
    }
  });
  outbox_.flush_all();
}

bool Worker::drained() noexcept {
  const std::lock_guard locked{keeper_};
  bool drained = one_sided_->rdma.idle();
  peers_.for_each([&](Peer& peer) {
    if (!peer.endpoints.messages || peer.failed()) return;
    // A peer that has said goodbye needs no more data, but may wait to hear that its sends are
    // done.
    const bool may_receive = !peers_.in_own_job(peer) && !peer.said_goodbye;
    const bool flushed = uct_ep_flush(peer.endpoints.messages.get(), 0, nullptr) == UCS_OK;
    if (peer.has_output() || peer.holds || (may_receive && peer.open_sends != 0) || !flushed)
      drained = false;
  });
  return drained;
}

void Worker::listen_for_monitor_messages(std::function<void()> bell) noexcept {
  const std::lock_guard locked{keeper_};
  ledger_.notes.listen(std::move(bell));
}

void Worker::send_monitor_messages(std::vector<std::pair<Peer*, MonitorMessage>> notes) {
  const std::lock_guard locked{keeper_};
  for (auto& [peer, message] : notes) {
    peer->monitored = true;
    if (peer->failed() || !peers_.connect(*peer)) continue;
    outbox_.add_control(*peer, ledger_.notes.add(std::move(message)));
  }
  outbox_.flush_all();
}

std::vector<MonitorMessage> Worker::take_monitor_messages() noexcept {
  const std::lock_guard locked{keeper_};
  return ledger_.notes.take();
}

diagnosis::Pulse Worker::pulse() noexcept {
  const std::lock_guard locked{keeper_};
  return state_reader_.pulse();
}

diagnosis::RankState Worker::state_since(const diagnosis::Pulse& before, Program program) {
  const std::lock_guard locked{keeper_};
  return state_reader_.state_since(before, program);
}

bool Worker::has_lost(const Peer& peer) noexcept {
  const std::lock_guard locked{keeper_};
  return peer.failed();
}

}  // namespace roceway::protocol
