#include "check/measure.h"

#include <algorithm>
#include <array>
#include <string>

#include "base/error.h"
#include "check/probe/prober.h"
#include "wire/packet.h"

namespace roceway::check {
namespace {

using device::WorkKind;

constexpr std::uint32_t kProbes = 4096;
constexpr std::size_t kReads = 250;
// The longest that loss, latency and bandwidth are each measured for, so that a slow link ends in
// time. A thorough measurement takes four times as long.
constexpr Duration kLossTime = 500ms;
constexpr Duration kReadTime = 100ms;
constexpr Duration kWriteTime = 100ms;
// Each further try of a datagram waits this much longer for it to arrive.
constexpr Duration kDatagramBackoff = 2ms;
// Sizes on each side of the inline limits of the families of NIC, and one size of several packets.
constexpr std::array<std::size_t, 8> kSendSizes{8,  32,  33,  96,
                                                97, 192, 193, MessageSink::kLargestMessage};
// The sends go in bursts that are larger than the receiver has buffers for.
constexpr std::uint32_t kSends = 4 * Endpoint::kSendDepth;
constexpr unsigned kTries = 16;

// An RC queue pair to the peer's scratch memory, of the provider that a job would have. Every call
// throws Error if the path does not carry the traffic.
class Transfer {
 public:
  Transfer(Endpoint& endpoint, Prober& prober, const Fabric& fabric, const Measurement& so_far)
      : endpoint_{endpoint},
        prober_{prober},
        provider_{endpoint.provider(so_far.path.from_rail, fabric.uses_nics(so_far.path))},
        queue_pair_{provider_.device->create_rc(Endpoint::kSendDepth)} {
    const Path& path = so_far.path;
    const RailInfo& own = fabric.source(path);
    const RailInfo& remote = fabric.target(path);
    const bool nics = fabric.uses_nics(path);
    Probe request{.kind = Probe::Kind::kConnect, .batch = endpoint.new_batch()};
    request.queue_pair = queue_pair_->info();
    request.mtu = std::min({own.roce_mtu, remote.roce_mtu, wire::roce_mtu(so_far.mtu)});
    request.engine_port = nics ? 0 : fabric.hosts[path.from].engine_port;
    request.roce_v1 = nics && !(own.nic_has_v2 && remote.nic_has_v2);
    if (request.mtu == 0) throw Error{"the smallest RoCE packet is too large for it"};
    const auto answer = prober.ask(request);
    if (!answer || answer->mtu == 0) throw Error{"the peer did not connect a queue pair"};
    remote_ = *answer;
    remote_.engine_port = nics ? 0 : fabric.hosts[path.to].engine_port;
    remote_.roce_v1 = request.roce_v1;
    connection_ = endpoint.connection_to(path.from_rail, remote.address, remote_);
    queue_pair_->connect(connection_);
    endpoint.clear_completions();
  }

  void time_reads(Measurement& result, std::size_t count, Duration limit) {
    std::vector<Duration> trips;
    for (const Instant end = endpoint_.now() + limit;
         trips.empty() || (trips.size() < count && endpoint_.now() < end);) {
      const Instant start = endpoint_.now();
      post(request(WorkKind::kRead, 8));
      await_completions();
      trips.push_back(endpoint_.now() - start);
    }
    std::sort(trips.begin(), trips.end());
    result.least_latency = in_seconds(trips.front()) / 2;
    result.latency = in_seconds(trips[trips.size() / 2]) / 2;
  }

  void try_sends() {
    // A write with immediate data, as a job's puts to a NIC are.
    device::SendRequest put = request(WorkKind::kWrite, 8);
    put.immediate = 0;
    post(put);
    const std::string silence = "no acknowledgement came for a send";
    for (std::uint32_t sent = 0; sent < kSends; ++sent, ++open_) {
      while (!post_message(kSendSizes[sent % kSendSizes.size()])) {
        queue_pair_->request_ack();
        await_completions(silence);
      }
    }
    queue_pair_->request_ack();
    while (open_ != 0) await_completions(silence);
    std::uint32_t intact = 0;
    for (unsigned tries = 0; tries < kTries && intact != kSends; ++tries)
      intact = ask_message_count().count;
    if (intact != kSends) {
      throw Error{"of " + std::to_string(kSends) + " sends, " + std::to_string(intact) +
                  " arrived intact"};
    }
  }

  void try_datagrams() {
    device::UdQueuePair* const from = provider_.sink->datagrams();
    const device::DatagramTarget target{connection_.path, ask_message_count().queue_pair.qpn,
                                        MessageSink::kKey, connection_.version};
    if (from == nullptr || target.qpn == Qpn{}) return;
    for (const std::uint32_t size : {std::uint32_t{32}, connection_.mtu}) {
      for (unsigned tries = 0; ask_message_count().address < size; ++tries) {
        const std::string failure = "no UD datagram of " + std::to_string(size) + " bytes arrived";
        const device::SendRequest request = provider_.sink->message(size, this);
        if (tries == kTries || from->post_send(target, {&request, 1}) != 1) throw Error{failure};
        ++open_;
        await_completions(failure);
        prober_.pause(tries * kDatagramBackoff);
      }
    }
  }

  // Returns bytes a second. The writes start small and few, so that a slow link ends in time.
  double time_writes(Duration time) {
    const Instant start = endpoint_.now();
    std::size_t bytes = 0;
    for (std::size_t posted = 0; endpoint_.now() < start + time; await_completions()) {
      for (; open_ < std::min(1 + posted / 2, Endpoint::kSendDepth / 2); ++posted) {
        const std::size_t size =
            Endpoint::kScratchSize >> (4 - std::min<std::size_t>(posted / 4, 4));
        post(request(WorkKind::kWrite, size));
        bytes += size;
      }
    }
    queue_pair_->request_ack();
    while (open_ != 0) await_completions();
    return static_cast<double>(bytes) / in_seconds(endpoint_.now() - start);
  }

 private:
  // Posts a send as a job does, the largest in two pieces. Returns false if the send has to wait.
  bool post_message(std::size_t size) {
    constexpr std::size_t kHead = 40;
    const device::SendRequest whole = provider_.sink->message(size, this);
    if (size != MessageSink::kLargestMessage || !provider_.device->capabilities().gathers) {
      return queue_pair_->post_message(whole.buffer, whole.lkey);
    }
    return queue_pair_->post_gathered(whole.buffer.first(kHead), whole.lkey,
                                      whole.buffer.subspan(kHead), whole.lkey);
  }

  device::SendRequest request(WorkKind kind, std::size_t size) {
    device::SendRequest request{.context = this, .kind = kind};
    request.buffer = endpoint_.scratch().first(size);
    request.lkey = provider_.scratch.lkey;
    request.rkey = remote_.rkey;
    request.remote_address = remote_.address;
    return request;
  }

  void post(const device::SendRequest& request) {
    if (queue_pair_->post_send({&request, 1}) != 1) throw Error{"the send queue is full"};
    ++open_;
  }

  Probe ask_message_count() {
    Probe question{
        .kind = Probe::Kind::kMessageCount, .batch = remote_.batch, .number = ++questions_};
    if (const auto* const own = provider_.sink->datagrams()) question.queue_pair.qpn = own->qpn();
    const auto answer = prober_.ask(question);
    if (!answer) throw Error{"it stopped answering during the check"};
    return *answer;
  }

  // Waits for at least one completion, which may only tell of credit.
  void await_completions(const std::string& silence = "no acknowledgement came") {
    Wakeups limit;
    limit.at(endpoint_.now() + kPeerTimeout);
    const Qpn own = queue_pair_->info().qpn;
    for (bool any = false; !any;) {
      if (endpoint_.now() >= limit.deadline) throw Error{silence};
      endpoint_.serve(limit);
      for (const device::Completion& completion : endpoint_.completions()) {
        const bool of_messages = completion.kind >= WorkKind::kFailure && completion.qpn == own;
        if (completion.context != this && !of_messages) continue;
        if (completion.status == device::CompletionStatus::kRetryExceeded) throw Error{silence};
        if (completion.status != device::CompletionStatus::kOk)
          throw Error{describe(completion.status)};
        open_ -= of_messages ? completion.length : 1;
        any = true;
      }
      endpoint_.clear_completions();
    }
  }

  Endpoint& endpoint_;
  Prober& prober_;
  Endpoint::Provider& provider_;
  std::unique_ptr<device::RcQueuePair> queue_pair_;
  Probe remote_;
  device::RcParameters connection_;
  std::uint32_t questions_ = 0;
  std::size_t open_ = 0;
};

}  // namespace

Measurement measure(Endpoint& endpoint, const Fabric& fabric, const Path& path, bool thorough) {
  Measurement result;
  result.path = path;
  Prober prober{endpoint, fabric, path};
  prober.reach(result);
  if (!result.udp) return result;
  if (result.flows.any_silent()) {
    // A queue pair would work or not by the luck of its flows.
    result.failure = "some of its flows are silent";
    return result;
  }
  const unsigned effort = thorough ? 4 : 1;
  prober.find_dscp(result);
  prober.find_mtu(result);
  prober.count_losses(result, effort * kProbes, effort * kLossTime);
  if (!result.failure.empty()) return result;
  try {
    Transfer transfer{endpoint, prober, fabric, result};
    transfer.time_reads(result, effort * kReads, effort * kReadTime);
    transfer.try_sends();
    transfer.try_datagrams();
    result.bandwidth = transfer.time_writes(effort * kWriteTime);
  } catch (const Error& error) {
    result.failure = error.what();
  }
  return result;
}

}  // namespace roceway::check
