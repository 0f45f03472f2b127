#include "test/protocol/cluster.h"

#include <algorithm>

namespace roceway::protocol {

Rank::Rank(sim::Host& own_host, Name name, std::size_t job_size)
    : host{own_host}, number{static_cast<std::int32_t>(1000 * job_of(name) + rank_of(name))} {
  worker.emplace(host.environment(),
                 WorkerOptions{.name = name,
                               .job_size = job_size,
                               .on_fatal = [this](const std::string& s) { fatal.push_back(s); },
                               .shared_memory = false});
  host.step = [this] {
    List<Request> handed_back;
    const bool busy = computing ? worker->keeper_client().background_progress()
                                : worker->progress(handed_back) != 0;
    while (handed_back.pop_front() != nullptr) {
    }
    return busy;
  };
  host.add_wakeups = [this](Wakeups& wakeups) { worker->keeper_client().add_wakeups(wakeups); };
}

Peer* Rank::peer(Rank* rank) {
  if (rank == nullptr) return nullptr;
  Peer*& known = peers_[rank];
  if (known == nullptr) known = &worker->add_peer(rank->worker->address(), rank == this);
  return known;
}

Buffered<Send>& Rank::send(Rank& to, std::int32_t tag, sim::Data data, Mode mode) {
  Buffered<Send>& request = sends.emplace_back(std::move(data), mode);
  request.envelope = {0, number, tag};
  request.peer = peer(&to);
  request.synchronous = mode.synchronous;
  const bool at_once = worker->post(request);
  EXPECT_EQ(at_once, request.finished);
  return request;
}

Buffered<Receive>& Rank::receive(Rank* from, std::int32_t tag, std::size_t room, Mode mode) {
  Buffered<Receive>& request = receives.emplace_back(sim::Data(room), mode);
  request.envelope = {0, from != nullptr ? from->number : kAny, tag};
  request.peer = peer(from);
  const bool at_once = worker->post(request);
  EXPECT_EQ(at_once, request.finished);
  return request;
}

Buffered<Receive>& Rank::receive(MessageId claimed, std::size_t room, Mode mode) {
  Buffered<Receive>& request = receives.emplace_back(sim::Data(room), mode);
  const bool at_once = worker->receive_claimed(request, claimed);
  EXPECT_EQ(at_once, request.finished);
  return request;
}

std::optional<Found> Rank::probe(Rank* from, std::int32_t tag, bool claim) {
  return worker->probe({0, from != nullptr ? from->number : kAny, tag}, peer(from), claim);
}

void Rank::forget(const Rank& peer) {
  ASSERT_TRUE(finished());
  sends.clear();
  receives.clear();
  sends_finished_ = receives_finished_ = 0;
  peers_.erase(&peer);
}

bool Rank::finished() {
  while (sends_finished_ < sends.size() && sends[sends_finished_].finished) ++sends_finished_;
  while (receives_finished_ < receives.size() && receives[receives_finished_].finished) {
    ++receives_finished_;
  }
  return sends_finished_ == sends.size() && receives_finished_ == receives.size();
}

Cluster::Cluster(std::uint32_t size, const sim::NetworkOptions& options, const Settings& settings)
    : net{options} {
  for (std::uint32_t rank = 0; rank < size; ++rank) {
    sim::Host& host = net.add_host();
    host.settings = settings;
    ranks.emplace_back(host, make_name(0, rank), size);
  }
}

Rank& Cluster::add_job() {
  return ranks.emplace_back(net.add_host(), make_name(static_cast<unsigned>(ranks.size()), 0), 1);
}

bool Cluster::wait(const Request& request, Duration limit) {
  return net.run_until([&] { return request.finished; }, limit);
}

bool Cluster::wait_all(Duration limit) {
  return net.run_until([&] { return std::ranges::all_of(ranks, &Rank::finished); }, limit);
}

void Cluster::introduce(Rank& a, Rank& b) {
  a.send(b, 0, {});
  b.send(a, 0, {});
  ASSERT_TRUE(wait(a.receive(&b, 0, 0)));
  ASSERT_TRUE(wait(b.receive(&a, 0, 0)));
  net.run_for(100ms);
}

bool Cluster::finalize(Rank& rank, Duration limit) {
  rank.worker->start_closing();
  if (!net.run_until([&] { return rank.worker->drained(); }, limit)) return false;
  rank.worker.reset();
  rank.host.state = sim::Host::State::kDead;
  return true;
}

}  // namespace roceway::protocol
