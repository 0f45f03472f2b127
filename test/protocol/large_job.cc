#include "test/protocol/large_job.h"

#include <algorithm>

#include "test/endpoint/node.h"
#include "test/sim/heap.h"

namespace roceway::protocol {
namespace {

// About what a packet takes of a processor, in the kernel and above it, at either end.
constexpr Duration kPacketTime = 2us;
constexpr Duration kPollTime = 500ns;
constexpr Duration kPause = 100ms;
constexpr Duration kPausePeriod = 400ms;
constexpr std::size_t kLargestPayload = std::size_t{1} << 20;

std::string key_of(const IpAddress& address) {
  const Bytes bytes = address.bytes();
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace

LargeJob::LargeJob(const LargeJobOptions& options)
    : net{{.mtu = options.nics ? 1024U : 1408U, .socket_capacity = std::size_t{2} * 212'992}},
      options_{options},
      payloads_{sim::pattern(kLargestPayload + options.ranks, 1)} {
  sim::Host* host = nullptr;
  for (std::uint32_t rank = 0; rank < options.ranks; ++rank) {
    if (rank % options.ranks_per_host == 0) {
      host = &endpoint::add_host(net, options.rails, options.nics);
      host->settings = options.settings;
      for (const fabric::Rail& rail : host->rails()) first_rank_at_[key_of(rail.address)] = rank;
    }
    Process& process = processes_.emplace_back(*host, rank);
    process.phase = net.generator()() % (kPausePeriod / 1us) * 1us;
    const auto on_fatal = [this, &process](const std::string& text) {
      process.fatal.push_back(text);
      ended_ = true;
    };
    process.worker.emplace(
        endpoint::Environment{host->settings, process.counters, host->log, *host},
        WorkerOptions{make_name(0, rank), options.ranks, on_fatal, false});
    const Bytes address = process.worker->address();
    addresses_.emplace_back(address.begin(), address.end());
  }

  net.filter = [this](const sim::Frame& frame) {
    if (Process* const sender = owner_of(frame.source)) ++sender->packets_sent;
    if (is_lost && is_lost(frame)) return false;
    if (const Process* const receiver = owner_of(frame.destination)) {
      arrivals_.emplace_back(net.now() + net.options.latency, receiver->rank);
    }
    return true;
  };
  sim::Host& scheduler = net.add_host();
  scheduler.step = [this] {
    step_those_due();
    return false;
  };
  scheduler.add_wakeups = [this](Wakeups& wakeups) {
    if (!due_.empty()) wakeups.at(due_.top().first);
    if (!arrivals_.empty()) wakeups.at(arrivals_.front().first);
  };
}

LargeJob::Process* LargeJob::owner_of(const SocketAddress& socket) {
  const std::uint32_t index = sim::process_of_port(socket.port);
  const auto first = first_rank_at_.find(key_of(socket.ip));
  if (first == first_rank_at_.end() || index >= options_.ranks_per_host) return nullptr;
  return first->second + index < size() ? &processes_[first->second + index] : nullptr;
}

Peer& LargeJob::peer(Process& of, std::uint32_t rank) {
  return of.worker->add_peer(addresses_[rank], false);
}

Bytes LargeJob::payload_of(std::uint32_t rank, std::size_t bytes) const {
  return Bytes{payloads_}.subspan(rank, bytes);
}

// Runs `call`, which returns its events, and keeps the process busy for as long as it would take.
template <typename Call>
void LargeJob::in_worker(Process& process, Call call) {
  const std::uint64_t sent = process.packets_sent;
  const std::uint64_t received = process.counters.packets_received.value();
  const auto start = std::chrono::steady_clock::now();
  const std::uint64_t events = call();
  process.processor_time += std::chrono::steady_clock::now() - start;
  // A NIC's packets are not the engine's, and show only as events.
  const std::uint64_t packets =
      process.packets_sent - sent +
      (options_.nics ? events : process.counters.packets_received.value() - received);
  process.busy_until = std::max(process.busy_until, net.now()) + kPollTime +
                       static_cast<std::int64_t>(packets) * kPacketTime;
}

void LargeJob::send(std::uint32_t from, std::uint32_t to, std::size_t bytes) {
  Process& process = processes_[from];
  Send& request = process.sends.emplace_back();
  request.envelope = {0, static_cast<std::int32_t>(from), 0};
  request.payload = {&payloads_[from], bytes};
  request.peer = &peer(process, to);
  ++open_;
  in_worker(process, [&] {
    if (process.worker->post(request)) --open_;
    return 0;
  });
  wake(process, net.now());
}

void LargeJob::receive(std::uint32_t at, std::optional<std::uint32_t> from, std::size_t bytes) {
  Process& process = processes_[at];
  auto& [request, data] = process.receives.emplace_back();
  data.resize(bytes);
  request.envelope = {0, from ? static_cast<std::int32_t>(*from) : kAny, 0};
  request.payload = {data.data(), bytes};
  request.peer = from ? &peer(process, *from) : nullptr;
  ++open_;
  bool at_once = false;
  in_worker(process, [&, &posted = request] {
    at_once = process.worker->post(posted);
    return 0;
  });
  if (at_once) on_finished(process, request);
  wake(process, net.now());
}

void LargeJob::post(std::uint32_t at, Series& series) {
  Process& process = processes_[at];
  in_worker(process, [&] {
    if (!process.worker->post(series)) ++open_;
    return 0;
  });
  wake(process, net.now());
}

void LargeJob::on_finished(Process& process, Request& request) {
  --open_;
  if (request.kind != RequestKind::kReceive) return;
  const Bytes expected = payload_of(request.envelope.source, request.payload.size);
  EXPECT_TRUE(request.to_move == expected.size() &&
              std::memcmp(request.payload.data, expected.data(), expected.size()) == 0)
      << "from rank " << request.envelope.source << " at rank " << process.rank;
  ++process.received;
}

Duration LargeJob::finish(Duration limit) {
  const Instant start = net.now();
  EXPECT_TRUE(net.run_until([&] { return open_ == 0 || ended_; }, limit)) << open_ << " are open";
  for (Process& process : processes_) {
    EXPECT_TRUE(process.fatal.empty()) << process.fatal.front();
    if (open_ != 0) continue;
    process.sends.clear();
    process.receives.clear();
  }
  return net.now() - start;
}

std::size_t LargeJob::kill(std::uint32_t rank) {
  const std::size_t before = sim::allocated();
  processes_[rank].worker.reset();
  return before - std::min(before, sim::allocated());
}

void LargeJob::wake(Process& process, Instant when) {
  if (when == kNever) return;
  when = std::max({when, process.busy_until, net.now()});
  const Duration into_period = (when.time_since_epoch() + process.phase) % kPausePeriod;
  if (options_.pauses && into_period < kPause) when += kPause - into_period;
  if (when >= process.due) return;
  process.due = when;
  due_.emplace(when, process.rank);
}

void LargeJob::step(Process& process) {
  List<Request> finished;
  unsigned events = 0;
  in_worker(process, [&] { return events = process.worker->progress(finished); });
  while (Request* const request = finished.pop_front()) on_finished(process, *request);
  if (process.program) process.program();
  Wakeups wakeups;
  if (events != 0) {
    wakeups.at_once();
  } else {
    process.worker->keeper_client().add_wakeups(wakeups);
  }
  wake(process, wakeups.deadline);
}

void LargeJob::step_those_due() {
  for (; !arrivals_.empty() && arrivals_.front().first <= net.now(); arrivals_.pop_front()) {
    wake(processes_[arrivals_.front().second], net.now());
  }
  while (!due_.empty() && due_.top().first <= net.now()) {
    const auto [when, rank] = due_.top();
    due_.pop();
    Process& process = processes_[rank];
    if (when != process.due || !process.worker) continue;
    process.due = kNever;
    if (process.busy_until > net.now()) {
      wake(process, net.now());
    } else {
      step(process);
    }
  }
}

}  // namespace roceway::protocol
